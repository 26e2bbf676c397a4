#include "cuda/simulator/machine/heap.h"

#include <sanitizer/asan_interface.h>

#include <iterator>

namespace rush::simulator {
namespace {

constexpr size_t kAlignment = 256;
// Wide enough for a block of 256 threads that each read 16 bytes past the end.
constexpr size_t kGapBytes = 4096;
// Freed memory is not given out again until the search has come this far, so stale pointers show.
constexpr size_t kRoundBytes = size_t{1} << 18;
constexpr size_t kGrowthBytes = size_t{1} << 18;

size_t end_with_gap(size_t offset, size_t bytes) {
  return round_up(offset + bytes + kGapBytes, kAlignment);
}

}  // namespace

Heap::Heap(Range addresses) : addresses_(addresses) { set_accessible(addresses, false); }

size_t Heap::find_gap(size_t from, size_t bytes) const {
  size_t offset = std::max(from, kGapBytes);
  auto next = allocations_.upper_bound(offset);
  if (next != allocations_.begin()) --next;
  for (; next != allocations_.end() && next->first < end_with_gap(offset, bytes); ++next) {
    offset = std::max(offset, end_with_gap(next->first, next->second));
  }
  return offset;
}

void* Heap::allocate(size_t bytes) {
  if (bytes > addresses_.bytes) return nullptr;
  size_t offset = find_gap(next_offset_, bytes);
  if (offset + bytes > allocated_bytes_ + kRoundBytes) offset = find_gap(0, bytes);
  const size_t end = end_with_gap(offset, bytes);
  if (end > addresses_.bytes) return nullptr;
  if (end > poisoned_bytes_) {
    const size_t more = round_up(end - poisoned_bytes_, kGrowthBytes);
    __asan_poison_memory_region(addresses_.begin + poisoned_bytes_, more);
    poisoned_bytes_ += more;
  }
  allocations_[offset] = bytes;
  allocated_bytes_ += bytes;
  next_offset_ = end;
  __asan_unpoison_memory_region(addresses_.begin + offset, bytes);
  return addresses_.begin + offset;
}

bool Heap::free(void* data) {
  const auto found = allocations_.find(addresses_.offset_of(data));
  if (found == allocations_.end()) return false;
  __asan_poison_memory_region(data, round_up(found->second, kAlignment));
  allocated_bytes_ -= found->second;
  allocations_.erase(found);
  return true;
}

Range Heap::used_pages() const {
  if (allocations_.empty()) return {addresses_.begin, 0};
  const auto [offset, bytes] = *allocations_.rbegin();
  return {addresses_.begin, end_with_gap(offset, bytes)};
}

bool Heap::is_allocated(const void* data, size_t bytes) const {
  const size_t offset = addresses_.offset_of(data);
  const auto next = allocations_.upper_bound(offset);
  if (next == allocations_.begin()) return false;
  const auto [start, size] = *std::prev(next);
  return offset - start <= size && bytes <= size - (offset - start);
}

}  // namespace rush::simulator
