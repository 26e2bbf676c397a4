#pragma once

#include <rushlight/tensor.h>

namespace rush::gradients {

Tensor unpermute(const Tensor& grad, IntArrayRef dims);

/// The reverse of `narrow`.
Tensor widen(const Tensor& grad, IntArrayRef sizes, int64_t dim, int64_t start);

/// The gradient of `input`, from that of any `view` of its storage. Both are outlines.
Tensor unstride(const Tensor& grad, const Tensor& input, const Tensor& view);

}  // namespace rush::gradients
