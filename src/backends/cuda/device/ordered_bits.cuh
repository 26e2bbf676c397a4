#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <cstring>

namespace rush::cuda_backend {

/// A key for `sort_pairs` that rises with `value`. Both zeros are equal, and NaN is the largest.
__device__ inline uint64_t ordered_bits(double value) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if (isnan(value)) return UINT64_MAX;
  if (value == 0) return kSign;
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return (bits & kSign) != 0 ? ~bits : bits | kSign;
}

}  // namespace rush::cuda_backend
