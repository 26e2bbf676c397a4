#pragma once

#include <rushlight/tensor.h>

namespace rush::gradients {

Tensor times_conjugate(const Tensor& grad, const Scalar& factor);

/// `left` x `right`, of matrices or batches, times the conjugate of `factor`. If `model` lies by
/// columns then so does the result, which spares a transposed weight's gradient a copy.
Tensor product_like(const Tensor& model, const Tensor& left, const Tensor& right,
                    const Scalar& factor = 1);

Tensor linear_input(const Tensor& grad, const Tensor& weight);
/// It needs only the layout of `weight`.
Tensor linear_weight(const Tensor& grad, const Tensor& input, const Tensor& weight);

/// Throws: only optimised graphs have packed weights, and those run without gradients.
Tensor through_packed_weight();

}  // namespace rush::gradients
