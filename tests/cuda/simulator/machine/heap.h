#pragma once

#include <map>

#include "cuda/simulator/machine/pages.h"

namespace rush::simulator {

/// The memory of one device, or the host's pinned memory. AddressSanitizer sees every byte outside
/// a live allocation as poisoned.
class Heap {
 public:
  explicit Heap(Range addresses);

  /// Aligned to the 256 bytes that CUDA promises. Null if there is no room.
  void* allocate(size_t bytes);
  /// False unless an allocation starts there.
  bool free(void* data);

  /// Whether one allocation holds all these bytes.
  bool is_allocated(const void* data, size_t bytes) const;
  size_t allocated_bytes() const { return allocated_bytes_; }
  /// Up to the end of the last allocation, and the gap after it.
  Range used_pages() const;

 private:
  size_t find_gap(size_t from, size_t bytes) const;

  Range addresses_;
  /// Sizes by offset.
  std::map<size_t, size_t> allocations_;
  size_t allocated_bytes_ = 0;
  size_t poisoned_bytes_ = 0;
  size_t next_offset_ = 0;
};

}  // namespace rush::simulator
