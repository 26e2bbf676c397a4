#pragma once

#include <cstdint>

#include "backends/cpu/gemm/matrix.h"
#include "backends/cpu/gemm/tile.h"

namespace rush::cpu {

/// Where sums go: out = activation(sum + bias + addend).
struct Results {
  float* out = nullptr;
  const float* addend = nullptr;  ///< Optional, and laid out as `out`, which it may be.
  int64_t stride = 0;
  Finish<float> finish;  ///< Its scales are 1.

  Results from(int64_t row, int64_t column) const {
    Results rest = *this;
    rest.out += row * stride + column;
    if (addend != nullptr) rest.addend += row * stride + column;
    if (finish.bias != nullptr) rest.finish.bias += column;
    return rest;
  }
};

/// The rows of `sums` are contiguous, and readable up to a whole vector.
void store_results(const Matrix<const float>& sums, const Results& results);

}  // namespace rush::cpu
