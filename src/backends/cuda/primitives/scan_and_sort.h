#pragma once

// All that the back end asks of CUB, which is slow to compile: one scan and one sort. Both work on
// device memory and the current stream, do not synchronise, and take any count, zero too.

#include <cstdint>

namespace rush::cuda_backend {

/// `sums[i]` becomes `terms[0] + ... + terms[i]`. The two may be the same array.
void inclusive_sum(const int64_t* terms, int64_t* sums, int64_t count);

/// Four arrays of `count` elements, which do not overlap.
struct PairSort {
  const uint64_t* keys;
  const int64_t* values;
  uint64_t* sorted_keys;
  int64_t* sorted_values;
  int64_t count;
  /// Only so many of a key's lowest bits are compared: 1 to 64. Each eight take a pass.
  int key_bits = 64;
};

/// A stable radix sort, in ascending order. To sort segments, put their number above the key.
void sort_pairs(const PairSort& sort);

}  // namespace rush::cuda_backend
