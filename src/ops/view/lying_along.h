#pragma once

#include <rushlight/tensor.h>

namespace rush {

/// `values` along dimension `dim` of `rank`, so that they broadcast over all the others.
inline Tensor lying_along(const Tensor& values, int64_t dim, int64_t rank) {
  DimVector sizes(rank, 1);
  sizes[dim] = values.numel();
  return values.reshape(sizes);
}

}  // namespace rush
