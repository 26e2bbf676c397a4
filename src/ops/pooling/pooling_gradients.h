#pragma once

#include <rushlight/tensor.h>

namespace rush::gradients {

// In both, `indices` counts the pixels of the last `rank` dimensions.

/// Zeros in the shape and format of `images`, with each of `values` added at its index.
Tensor add_at_pixels(const Tensor& values, const Tensor& indices, const Tensor& images,
                     int64_t rank);

Tensor take_at_pixels(const Tensor& images, const Tensor& indices, int64_t rank);

}  // namespace rush::gradients
