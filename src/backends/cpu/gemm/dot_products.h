#pragma once

#include "backends/cpu/gemm/matrix.h"

namespace rush::cpu {

/// out(i, j) = scale * dot(row i of `few`, row j of `many`) + out_scale * out(i, j).
template <class T>
struct DotProducts {
  Matrix<const T> few;   ///< With contiguous rows.
  Matrix<const T> many;  ///< With contiguous rows. It is read once, in order.
  Matrix<T> out;
  T scale = 1;
  T out_scale = 0;  ///< If 0, `out` is not read.
};

/// Runs on the calling thread.
void compute(const DotProducts<float>& products);
void compute(const DotProducts<double>& products);

}  // namespace rush::cpu
