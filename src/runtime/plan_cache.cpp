#include "runtime/plan_cache.h"

#include <bit>
#include <iterator>
#include <unordered_map>

namespace rush {
namespace {

// Kept whatever their size, so that a huge graph is not specialised again for every run.
constexpr size_t kFewestPlans = 4;

void append_layout(const TensorBase& tensor, PlanKey& key) {
  key.insert(key.end(), {static_cast<int64_t>(tensor.dtype()), tensor.impl().layers});
  // What is not plain is never planned, and may have no strides.
  if (tensor.impl().layers != 0) return;
  key.push_back(tensor.dim());
  key.insert(key.end(), tensor.sizes().begin(), tensor.sizes().end());
  key.insert(key.end(), tensor.strides().begin(), tensor.strides().end());
}

void append_number(const Scalar& number, PlanKey& key) {
  if (number.isComplex()) {
    append_number(number.toComplexDouble().real(), key);
    append_number(number.toComplexDouble().imag(), key);
  } else {
    key.push_back(number.isFloatingPoint() ? std::bit_cast<int64_t>(number.toDouble())
                                           : number.toLong());
  }
}

}  // namespace

PlanKey plan_key(const Stack& inputs, const std::vector<bool>& is_anchored) {
  constexpr size_t kUsualLength = 16;
  PlanKey key;
  key.reserve(inputs.size() * kUsualLength + 2);
  std::unordered_map<const detail::StorageImpl*, int64_t> first_sharers;
  for (size_t i = 0; i < inputs.size(); ++i) {
    key.push_back(static_cast<int64_t>(inputs[i].kind()));
    if (inputs[i].is_number()) append_number(inputs[i].to_scalar(), key);
    if (!inputs[i].is_tensor()) continue;
    const TensorBase& tensor = inputs[i].to_tensor();
    append_layout(tensor, key);
    if (is_anchored.empty() || !is_anchored[i]) continue;
    const detail::StorageImpl* storage = tensor.impl().storage;
    const int64_t first_sharer = first_sharers.try_emplace(storage, i).first->second;
    key.insert(key.end(),
               {first_sharer, tensor.storage_offset(), static_cast<int64_t>(storage->nbytes)});
  }
  return key;
}

std::optional<Plan> PlanCache::take(const PlanKey& key) {
  const std::lock_guard lock(mutex_);
  const auto found = index_.find(key);
  if (found == index_.end()) return std::nullopt;
  return remove(found->second);
}

void PlanCache::put(PlanKey key, Plan plan) {
  const size_t bytes = plan.footprint();
  std::list<Entry> added;
  added.push_back({std::move(plan), bytes, {}});
  const std::lock_guard lock(mutex_);
  added.front().in_index = index_.emplace(std::move(key), added.begin());
  entries_.splice(entries_.begin(), added);
  bytes_ += bytes;
  while (bytes_ > byte_limit_ && entries_.size() > kFewestPlans) remove(std::prev(entries_.end()));
}

Plan PlanCache::remove(std::list<Entry>::iterator entry) {
  Plan plan = std::move(entry->plan);
  bytes_ -= entry->bytes;
  index_.erase(entry->in_index);
  entries_.erase(entry);
  return plan;
}

}  // namespace rush
