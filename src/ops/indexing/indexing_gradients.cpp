#include "ops/indexing/indexing_gradients.h"

#include <rushlight/tensor_operators.h>

#include "core/text.h"
#include "internal_ops/_index.h"
#include "internal_ops/_index_put.h"
#include "ops/indexing/operands.h"
#include "ops/view/lying_along.h"

namespace rush::gradients {
namespace {

using TensorPair = std::tuple<Tensor, Tensor>;

// The part of a scatter's source that an index of `sizes` covers.
Tensor corner_of(Tensor source, IntArrayRef sizes) {
  if (source.numel() == 1) return source.view(sizes);
  for (int64_t dim = 0; dim < source.dim(); ++dim) {
    source = source.narrow(dim, 0, sizes.empty() ? 1 : sizes[dim]);
  }
  return source.view(sizes);
}

// The reverse, with zeros in the rest.
Tensor in_corner(const Tensor& values, IntArrayRef sizes) {
  if (values.sizes() == sizes) return values;
  Tensor whole = values.new_zeros(sizes);
  if (values.numel() > 0) corner_of(whole, values.sizes()).copy_(values);
  return whole;
}

// For each place of the target, the sum of `own` and of the `values` that go there.
Tensor totals(const IndexedReduction& call, const Tensor& own, const Tensor& values) {
  return own.scatter_add(call.dim, call.index, values);
}

// For each value, what `of_places` has where it goes.
Tensor at_targets(const IndexedReduction& call, const Tensor& of_places) {
  return of_places.gather(call.dim, call.index);
}

TensorPair mean_gradients(const Tensor& grad, const IndexedReduction& call) {
  const Tensor counts = totals(call, grad.new_full(grad.sizes(), call.include_self ? 1 : 0, kLong),
                               grad.new_ones({}, kLong).expand(call.index.sizes()));
  const Tensor shares = grad / counts.clamp_min(1);
  return {shares, at_targets(call, shares)};
}

// As in PyTorch, an old value that equals the result is counted among the ties even if it took no
// part.
TensorPair extreme_gradients(const Tensor& grad, const IndexedReduction& call,
                             const Tensor& result) {
  const Tensor self_wins = call.self == result;
  const Tensor source_wins = call.source == at_targets(call, result);
  const Tensor shares = grad / totals(call, self_wins.to(kLong), source_wins.to(kLong));
  return {shares * self_wins, at_targets(call, shares) * source_wins};
}

// Factors, or products of them, with the zeros kept apart so that one factor can be divided out.
struct SplitProduct {
  Tensor of_nonzeros;
  Tensor zero_count;
  Tensor sum_of_zeros;  // It is 0, but has the derivative that the second order needs.

  static SplitProduct of(const Tensor& factors) {
    const Tensor is_zero = factors == 0;
    return {factors.masked_fill(is_zero, 1), is_zero.to(kLong), factors.where(is_zero, 0)};
  }

  Tensor without(const SplitProduct& factor) const {
    const Tensor zeros_left = zero_count - factor.zero_count;
    const Tensor sole_zero = (sum_of_zeros - factor.sum_of_zeros).where(zeros_left == 1, 0);
    return of_nonzeros / factor.of_nonzeros * sole_zero.masked_fill(zeros_left == 0, 1);
  }
};

TensorPair product_gradients(const Tensor& grad, const IndexedReduction& call) {
  const SplitProduct own =
      SplitProduct::of(call.include_self ? call.self : call.self.scatter(call.dim, call.index, 1));
  const SplitProduct given = SplitProduct::of(call.source);
  const SplitProduct whole{
      own.of_nonzeros.scatter_reduce(call.dim, call.index, given.of_nonzeros, "prod"),
      totals(call, own.zero_count, given.zero_count),
      totals(call, own.sum_of_zeros, given.sum_of_zeros)};
  const SplitProduct joined{at_targets(call, whole.of_nonzeros), at_targets(call, whole.zero_count),
                            at_targets(call, whole.sum_of_zeros)};
  return {grad * whole.without(own).conj(), at_targets(call, grad) * joined.without(given).conj()};
}

// The source has the index's sizes.
TensorPair reduced_gradients(const Tensor& grad, const IndexedReduction& call,
                             const Tensor& result) {
  if (call.reduce == "sum") return {grad, at_targets(call, grad)};
  if (call.reduce == "mean") return mean_gradients(grad, call);
  if (call.reduce == "prod") return product_gradients(grad, call);
  return extreme_gradients(grad, call, result);
}

void check_linear(std::string_view combine) {
  check<NotImplementedError>(combine == "assign" || combine == "sum",
                             "this way to combine values by {} has no derivative. Use "
                             "scatter_reduce or index_reduce.",
                             rush::quoted(combine));
}

}  // namespace

bool overwrites(std::string_view combine) {
  check_linear(combine);
  return combine == "assign";
}

Tensor scattered_source_gradient(const Tensor& grad, int64_t dim, const Tensor& index,
                                 IntArrayRef sizes, std::string_view combine) {
  check_linear(combine);
  return in_corner(grad.gather(dim, index), sizes);
}

Tensor add_at_indices(const Tensor& target, const IndexedPlaces& places, const Tensor& values) {
  return _index_put_(target, places.dims, places.indices, places.position, places.from_end, values,
                     "sum");
}

Tensor zeroed_at_indices(const Tensor& grad, const IndexedPlaces& places) {
  return _index_put_(grad.clone(), places.dims, places.indices, places.position, places.from_end,
                     grad.new_zeros({}), "assign");
}

Tensor indexed_values_gradient(const Tensor& grad, const IndexedPlaces& places,
                               std::string_view combine) {
  check_linear(combine);
  return _index(grad, places.dims, places.indices, places.position, places.from_end);
}

Tensor sum_of_slices(const Tensor& grad, int64_t dim, const Tensor& index) {
  const Tensor slices = with_a_dim(grad).transpose(dim, -1);
  const Tensor is_named = grad.new_zeros({slices.size(-1)}, kBool).index_fill_(0, index, true);
  return slices.where(is_named, 0).sum();
}

// The source's elements are numbered from 1 here, and place 0 collects what the mask leaves out.
Tensor masked_source_gradient(const Tensor& grad, const Tensor& mask, IntArrayRef sizes) {
  const Tensor picks = mask.expand(grad.sizes()).reshape({-1});
  return grad.new_zeros({checked_numel(sizes) + 1})
      .scatter_add_(0, picks.cumsum(0) * picks, grad.reshape({-1}))
      .slice(0, 1)
      .view(sizes);
}

TensorPair scatter_reduce_gradients(const Tensor& grad, IndexedReduction call,
                                    const Tensor& result) {
  const DimVector sizes(call.source.sizes());
  if (call.index.numel() == 0) return {grad, grad.new_zeros(sizes)};
  call.source = corner_of(call.source, call.index.sizes());
  const auto [of_self, of_source] = reduced_gradients(grad, call, result);
  return {call.include_self ? of_self : of_self.scatter(call.dim, call.index, 0),
          in_corner(of_source, sizes)};
}

TensorPair index_reduce_gradients(const Tensor& grad, IndexedReduction call, const Tensor& result) {
  const Tensor source = with_a_dim(call.source);
  call.index = lying_along(call.index, wrap_dim(call.dim, source.dim()), source.dim())
                   .expand(source.sizes());
  return scatter_reduce_gradients(grad, std::move(call), result);
}

}  // namespace rush::gradients
