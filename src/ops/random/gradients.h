#pragma once

#include <rushlight/tensor.h>

namespace rush::gradients {

/// How fast a gamma `sample` moves with its `shape`, if it stays at the same quantile.
Tensor gamma_sample_slope(const Tensor& shape, const Tensor& sample);

}  // namespace rush::gradients
