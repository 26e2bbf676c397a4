#include "runtime/plan_cache.h"

#include <bit>
#include <iterator>

namespace rush {
namespace {

// Kept whatever their size, so that a huge graph is not specialised again for every run.
constexpr size_t kFewestPlans = 4;

}  // namespace

PlanKey plan_key(const Stack& inputs) {
  PlanKey key;
  for (const IValue& input : inputs) {
    if (input.is_tensor()) {
      const IntArrayRef sizes = input.to_tensor().sizes();
      key.insert(key.end(), sizes.begin(), sizes.end());
    } else {
      const Scalar number = input.to_scalar();
      key.push_back(number.isFloatingPoint() ? std::bit_cast<int64_t>(number.toDouble())
                                             : number.toLong());
    }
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
