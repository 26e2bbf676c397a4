#include "ops/reduction/reduction_gradients.h"

#include <algorithm>

#include <rushlight/ops/constant_pad_nd.h>
#include <rushlight/tensor_operators.h>

#include "core/dim_set.h"
#include "internal_ops/_recurrence.h"

namespace rush::gradients {
namespace {

double reduced_count(IntArrayRef sizes, OptionalIntArrayRef dims) {
  return DimSet::reduced(dims, std::ssize(sizes)).count_in(sizes);
}

bool has_short_lines(const Tensor& self, int64_t dim) {
  return self.dim() == 0 || self.size(dim) <= 1;
}

Tensor but_first(const Tensor& lines) { return lines.slice(-1, 1); }
Tensor but_last(const Tensor& lines) { return lines.slice(-1, 0, -1); }

// From running products to those that leave out their own element.
Tensor products_before(const Tensor& running) { return constant_pad_nd(running, {1, -1}, 1); }

}  // namespace

Tensor unreduced(const Tensor& reduced, int64_t rank, OptionalIntArrayRef dims, bool keepdim) {
  if (keepdim || reduced.dim() == 0) return reduced;
  const DimSet missing = DimSet::reduced(dims, rank);
  DimVector sizes(reduced.sizes());
  for (int64_t dim = 0; dim < rank; ++dim) {
    if (missing.contains(dim)) sizes.insert(sizes.begin() + dim, 1);
  }
  return reduced.view(sizes);
}

Tensor mean_gradient(const Tensor& grad, IntArrayRef sizes, OptionalIntArrayRef dims,
                     bool keepdim) {
  const Tensor share = grad / std::max(reduced_count(sizes, dims), 1.0);
  return unreduced(share, std::ssize(sizes), dims, keepdim).expand(sizes);
}

// Dividing the whole product by each element would fail at zeros.
Tensor products_of_others(const Tensor& self, int64_t dim) {
  if (has_short_lines(self, dim)) return self.new_ones(self.sizes());
  const Tensor lines = self.transpose(dim, -1);
  const Tensor before = products_before(lines.cumprod(-1));
  const Tensor after = products_before(lines.flip(-1).cumprod(-1)).flip(-1);
  return (before * after).transpose(dim, -1);
}

Tensor shared_among(const Tensor& winners, const Tensor& grad, IntArrayRef dims, bool keepdim) {
  return unreduced(grad / winners.sum(dims, keepdim), winners.dim(), dims, keepdim) * winners;
}

Tensor shared_among_equals(const Tensor& self, const Tensor& value, const Tensor& grad) {
  const Tensor winners = (self == value) | (self.isnan() & value.isnan());
  return (grad / winners.sum()).where(winners, 0);
}

Tensor put_back(const Tensor& grad, IntArrayRef sizes, int64_t dim, const Tensor& indices) {
  const Tensor zeros = grad.new_zeros(sizes);
  if (grad.dim() == zeros.dim()) return zeros.scatter_add_(dim, indices, grad);
  return zeros.scatter_add_(dim, indices.unsqueeze(dim), grad.unsqueeze(dim));
}

Tensor moments_gradient(const Tensor& of_variance, const Tensor& of_mean, const Tensor& self,
                        const VarianceOptions& options) {
  const auto& [dims, correction, keepdim] = options;
  const Tensor by_mean =
      of_mean.defined() ? mean_gradient(of_mean, self.sizes(), dims, keepdim) : Tensor();
  if (!of_variance.defined()) return by_mean;
  const double freedom = reduced_count(self.sizes(), dims) - correction.value_or(1).toDouble();
  const Tensor slope = unreduced(of_variance * (2 / freedom), self.dim(), dims, keepdim);
  const Tensor by_variance = slope * (self - self.mean(dims, /*keepdim=*/true));
  return by_mean.defined() ? by_variance + by_mean : by_variance;
}

Tensor through_root(const Tensor& grad, const Tensor& deviation) {
  if (!grad.defined()) return grad;
  const Tensor is_flat = deviation == 0;
  return (grad / (2 * deviation).masked_fill(is_flat, 1)).masked_fill(is_flat, 0);
}

// An element scales the product before it, and reaches each later result through the elements
// between them. Nothing is divided, so zeros are no special case.
Tensor cumprod_gradient(const Tensor& grad, const Tensor& self, const Tensor& result, int64_t dim) {
  if (has_short_lines(self, dim)) return grad;
  const Tensor factors = but_first(self.to(grad.dtype()).transpose(dim, -1)).conj();
  const Tensor onward = _recurrence(grad.transpose(dim, -1), factors, /*reverse=*/true);
  return (onward * products_before(result.transpose(dim, -1)).conj()).transpose(dim, -1);
}

// Element i gets the sum over j >= i of grad[j] exp(self[i] - result[j]). Taking the exponent in
// steps from one result to the next keeps every factor at most 1.
Tensor logcumsumexp_gradient(const Tensor& grad, const Tensor& self, const Tensor& result,
                             int64_t dim) {
  if (has_short_lines(self, dim)) return grad;
  const Tensor lines = result.transpose(dim, -1);
  const Tensor factors = (but_last(lines) - but_first(lines)).exp().conj();
  const Tensor onward = _recurrence(grad.transpose(dim, -1), factors, /*reverse=*/true);
  return onward.transpose(dim, -1) * (self - result).exp().conj();
}

std::tuple<Tensor, Tensor> recurrence_gradients(const Tensor& grad, const Tensor& factors,
                                                const Tensor& result, bool reverse,
                                                std::array<bool, 2> wanted) {
  const Tensor of_terms = _recurrence(grad, factors.conj(), !reverse);
  if (!wanted[1]) return {of_terms, Tensor()};
  return {of_terms, reverse ? but_last(of_terms) * but_first(result).conj()
                            : but_first(of_terms) * but_last(result).conj()};
}

}  // namespace rush::gradients
