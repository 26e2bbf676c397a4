#pragma once

#include <rushlight/tensor.h>

namespace rush {

/// The sum over `dims`, which keep a size of 1. With none, `tensor` itself.
Tensor sum_over(const Tensor& tensor, IntArrayRef dims);

/// `sum_over(left * right, dims)` as one batched matrix product, for tensors of equal rank that
/// broadcast.
Tensor contract(Tensor left, Tensor right, IntArrayRef dims);

}  // namespace rush
