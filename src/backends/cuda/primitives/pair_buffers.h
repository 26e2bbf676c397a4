#pragma once

#include <cstdint>

#include "backends/cuda/primitives/scan_and_sort.h"
#include "backends/cuda/runtime/scratch.h"

namespace rush::cuda_backend {

/// The memory for a sort of `count` pairs, whose keys and values a kernel writes first.
class PairBuffers {
 public:
  explicit PairBuffers(int64_t count) : memory_(4 * count * sizeof(int64_t)), count_(count) {}

  uint64_t* keys() const { return memory_.as<uint64_t>(); }
  int64_t* values() const { return memory_.as<int64_t>() + count_; }
  uint64_t* sorted_keys() const { return keys() + 2 * count_; }
  int64_t* sorted_values() const { return values() + 2 * count_; }

  void sort(int key_bits = 64) const {
    sort_pairs({keys(), values(), sorted_keys(), sorted_values(), count_, key_bits});
  }

 private:
  Scratch memory_;
  int64_t count_;
};

}  // namespace rush::cuda_backend
