#include "distributed/staging.h"

#include <algorithm>
#include <mutex>

#include <rushlight/ops/empty.h>

#include "core/check.h"
#include "core/overlap.h"
#include "distributed/waiting.h"

namespace rush::distributed::detail {
namespace {

// By address, since tensors that came through DLPack have a storage each.
bool share_memory(const Tensor& a, const Tensor& b) {
  const auto first = reinterpret_cast<uintptr_t>(a.data_ptr());
  const auto second = reinterpret_cast<uintptr_t>(b.data_ptr());
  return !a.is_meta() && first < second + b.nbytes() && second < first + a.nbytes();
}

}  // namespace

void check_readable(const Tensor& tensor) {
  check<ValueError>(tensor.defined(), "expected a tensor, but got an undefined one");
  check<NotImplementedError>(!tensor.is_nested() && !tensor.is_quantized(),
                             "a nested or quantized tensor cannot travel. Make a plain one of it.");
}

void announce_write(const Tensor& tensor) {
  check_readable(tensor);
  check<ValueError>(!overlaps_itself(tensor) && !tensor._is_zerotensor(),
                    "cannot write to a tensor whose elements share memory. Clone it first.");
  tensor.impl().storage->version.fetch_add(1, std::memory_order_relaxed);
}

Staging::~Staging() {
  // A late message may yet arrive in them.
  static auto& kept = *new std::vector<std::vector<Entry>>;
  static std::mutex mutex;
  if (!has_job_failed()) return;
  const std::lock_guard lock(mutex);
  kept.push_back(std::move(entries_));
}

bool Staging::suits_as_it_is(const Tensor& tensor) const {
  return tensor.is_contiguous() && tensor.device() == device_ && !tensor.is_conj() &&
         !tensor.is_neg() && !tensor._is_zerotensor();
}

Tensor Staging::room_for(const Tensor& tensor) const {
  return empty(tensor.sizes(), tensor.options().device(device_));
}

Tensor Staging::read(const Tensor& tensor) {
  const auto overwrites_it = [&](const Entry& entry) {
    return entry.is_written && share_memory(entry.staged, tensor);
  };
  const bool suits =
      suits_as_it_is(tensor) && std::none_of(entries_.begin(), entries_.end(), overwrites_it);
  const Tensor staged = suits ? tensor : room_for(tensor).copy_(tensor);
  entries_.push_back({tensor, staged, /*is_written=*/false});
  return staged;
}

Tensor Staging::write(const Tensor& tensor) {
  const Tensor staged = suits_as_it_is(tensor) ? tensor : room_for(tensor);
  entries_.push_back({tensor, staged, /*is_written=*/true});
  return staged;
}

Tensor Staging::update(const Tensor& tensor) {
  const Tensor staged = write(tensor);
  return staged.is_same(tensor) ? staged : staged.copy_(tensor);
}

void Staging::finish() {
  for (const auto& [given, staged, is_written] : entries_) {
    if (is_written && !staged.is_same(given)) given.copy_(staged);
  }
  entries_.clear();
}

}  // namespace rush::distributed::detail
