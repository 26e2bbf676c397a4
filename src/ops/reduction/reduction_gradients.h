#pragma once

// Parts of the derivatives of reductions, scans and sorting.

#include <rushlight/tensor.h>

namespace rush::gradients {

/// A reduction's result or its gradient, in a shape that broadcasts to the input of `rank`.
Tensor unreduced(const Tensor& reduced, int64_t rank, OptionalIntArrayRef dims, bool keepdim);

Tensor mean_gradient(const Tensor& grad, IntArrayRef sizes, OptionalIntArrayRef dims, bool keepdim);

/// For each element, the product of the rest of its line.
Tensor products_of_others(const Tensor& self, int64_t dim);

/// Divides each result's gradient evenly among the elements that `winners` marks.
Tensor shared_among(const Tensor& winners, const Tensor& grad, IntArrayRef dims, bool keepdim);
/// The same, for those that are the 0-d `value`, even if it is NaN.
Tensor shared_among_equals(const Tensor& self, const Tensor& value, const Tensor& grad);

/// Adds each gradient to the place that its value came from. `grad` and `indices` may lack `dim`.
Tensor put_back(const Tensor& grad, IntArrayRef sizes, int64_t dim, const Tensor& indices);

struct VarianceOptions {
  OptionalIntArrayRef dims;
  std::optional<Scalar> correction;
  bool keepdim;
};

/// Either gradient may be undefined.
Tensor moments_gradient(const Tensor& of_variance, const Tensor& of_mean, const Tensor& self,
                        const VarianceOptions& options);
/// From a standard deviation's gradient to its variance's, which is 0 where they are.
Tensor through_root(const Tensor& grad, const Tensor& deviation);

Tensor cumprod_gradient(const Tensor& grad, const Tensor& self, const Tensor& result, int64_t dim);
Tensor logcumsumexp_gradient(const Tensor& grad, const Tensor& self, const Tensor& result,
                             int64_t dim);
std::tuple<Tensor, Tensor> recurrence_gradients(const Tensor& grad, const Tensor& factors,
                                                const Tensor& result, bool reverse,
                                                std::array<bool, 2> wanted);

}  // namespace rush::gradients
