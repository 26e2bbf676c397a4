#include "ops/distance/gradients.h"

#include <cmath>

#include <rushlight/ops/_cdist_backward.h>
#include <rushlight/ops/where.h>
#include <rushlight/tensor_operators.h>

#include "core/dim_set.h"
#include "core/visit_dtype.h"
#include "ops/distance/arguments.h"
#include "ops/pointwise/gradients.h"

namespace rush::gradients {
namespace {

// The slope in each element of a norm of finite order. It counts as 0 at an element or norm of 0.
Tensor norm_slopes(const Tensor& x, const Tensor& norms, double order) {
  if (order == 1) return x.sgn();
  const Tensor shares = over(x.abs(), norms);
  const Tensor is_zero = shares == 0;
  return rush::where(is_zero, 0, x.sgn() * rush::where(is_zero, 1, shares).pow(order - 1));
}

}  // namespace

Tensor of_vectors(const Tensor& grad, const Tensor& x, const Tensor& norms, double order,
                  OptionalIntArrayRef dim) {
  if (order == 0) return {};
  const DimSet reduced = DimSet::reduced(dim, x.dim());
  DimVector sizes = x.sizes();
  for (int64_t each = 0; each < x.dim(); ++each) {
    if (reduced.contains(each)) sizes[each] = 1;
  }
  // In a half type, the quotient of these two could overflow.
  const Tensor weights = grad.reshape(sizes).to(compute_dtype(grad.dtype()));
  const Tensor lengths = norms.reshape(sizes);
  if (order == 2) return x * over(weights, lengths);
  const Tensor wide = x.to(promoteTypes(x.dtype(), weights.dtype()));
  if (!std::isinf(order)) return norm_slopes(wide, lengths, order) * weights;
  // The extreme elements share the gradient.
  const Tensor is_extreme = wide.abs() == lengths;
  return rush::where(is_extreme, x.sgn() * over(weights, is_extreme.sum_to_size(sizes)), 0);
}

Tensor of_euclidean_points(const Tensor& grad, const Tensor& points, const Tensor& others,
                           const Tensor& distances) {
  const ScalarType dtype = compute_dtype(grad.dtype());
  const Tensor weights = over(grad.to(dtype), distances);
  return points * weights.sum(-1, /*keepdim=*/true) - weights.matmul(others.to(dtype));
}

}  // namespace rush::gradients

namespace rush::composite {

Tensor _cdist_backward(const Tensor& grad_output, const Tensor& x1, const Tensor& x2, double p,
                       const Tensor& cdist) {
  check_distances(x1, x2, p, {&grad_output, &cdist});
  if (p == 0 || x1.numel() == 0) return x1.new_zeros(x1.sizes());
  const Tensor differences = x1.unsqueeze(-2) - x2.unsqueeze(-3);
  const Tensor lengths = cdist.unsqueeze(-1);
  // Unlike in a norm, each of the largest differences gets the whole gradient.
  const Tensor slopes = std::isinf(p) ? differences.sign() * (differences.abs() == lengths)
                        : p == 2      ? gradients::over(differences, lengths)
                                      : gradients::norm_slopes(differences, lengths, p);
  return (slopes * grad_output.unsqueeze(-1)).sum(-2);
}

Tensor _pdist_backward(const Tensor& grad_output, const Tensor& self, double p,
                       const Tensor& pdist) {
  check_rank("the input", self, 2);
  const int64_t rows = self.size(0);
  const Tensor is_pair = self.new_ones({rows, rows}, kBool).triu(1);
  const auto as_square = [&](const Tensor& pairs) {
    const Tensor upper = pairs.new_zeros({rows, rows})
                             .masked_scatter(is_pair, pairs.reshape({rows * (rows - 1) / 2}));
    return upper + upper.mT();
  };
  return rush::_cdist_backward(as_square(grad_output), self, self, p, as_square(pdist));
}

}  // namespace rush::composite
