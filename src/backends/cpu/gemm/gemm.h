#pragma once

#include <cstdint>

#include "backends/cpu/gemm/matrix.h"
#include "backends/cpu/gemm/tile.h"

namespace rush::cpu {

/// Matrices of one shape, evenly spaced. A stride of 0 repeats one.
template <class T>
struct Batch {
  Matrix<T> first;
  int64_t stride = 0;

  Matrix<T> operator[](int64_t index) const {
    Matrix<T> matrix = first;
    matrix.data += index * stride;
    return matrix;
  }
};

/// out[i] = finish(left[i] x right[i], addend[i]) for `count` items. `T` is float or double.
template <class T>
struct Gemm {
  int64_t count = 1;
  Batch<const T> left;
  Batch<const T> right;
  bool right_is_packed = false;
  Batch<T> out;           ///< With contiguous rows. The others may have any strides.
  Batch<const T> addend;  ///< Optional. It may be `out` itself.
  Finish<T> finish;
};

/// Picks a method and runs it on the pool's threads.
template <class T>
void run_gemm(const Gemm<T>& gemm);

}  // namespace rush::cpu
