#pragma once

#include <rushlight/tensor.h>

namespace rush::gradients {

/// For `x`, whose `norms` of this order along `dim` have the gradient `grad`.
Tensor of_vectors(const Tensor& grad, const Tensor& x, const Tensor& norms, double order,
                  OptionalIntArrayRef dim);

/// For `points`, by a matrix product.
Tensor of_euclidean_points(const Tensor& grad, const Tensor& points, const Tensor& others,
                           const Tensor& distances);

}  // namespace rush::gradients
