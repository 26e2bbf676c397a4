#pragma once

#include <rushlight/tensor.h>

#include "core/shape.h"

namespace rush {

/// A matrix whose rows are the last dimension of `tensor`.
inline Tensor as_rows(const Tensor& tensor) {
  if (tensor.dim() == 2) return tensor;
  const int64_t rows = checked_numel(tensor.sizes().slice(0, tensor.dim() - 1));
  return tensor.reshape({rows, tensor.size(-1)});
}

}  // namespace rush
