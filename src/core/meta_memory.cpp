#include "core/meta_memory.h"

#include <atomic>
#include <utility>

#include "core/caching_allocator.h"

namespace rush::meta_memory {
namespace {

std::atomic<bool> counts_now = false;
std::atomic<size_t> in_use = 0;
std::atomic<size_t> most_in_use = 0;

void uncount(detail::StorageImpl& storage) {
  in_use -= CachingAllocator::size_class(storage.nbytes);
}

}  // namespace

void set_counting(bool counts) { counts_now = counts; }

bool is_counting() { return counts_now.load(std::memory_order_relaxed); }

void resize(detail::StorageImpl& storage, size_t bytes) {
  forget(storage);
  storage.nbytes = bytes;
  if (!is_counting()) return;
  storage.release = uncount;
  const size_t now = in_use += CachingAllocator::size_class(bytes);
  for (size_t most = most_in_use; most < now && !most_in_use.compare_exchange_weak(most, now);) {
  }
}

void forget(detail::StorageImpl& storage) {
  if (storage.release == uncount) std::exchange(storage.release, nullptr)(storage);
}

size_t bytes_in_use() { return in_use; }
size_t peak() { return most_in_use; }
void reset_peak() { most_in_use = in_use.load(); }

}  // namespace rush::meta_memory
