// A weight norm is a batch norm with no mean, which divides by the norm and not by the deviation.

#include "backends/cuda/normalization/line_passes.h"
#include "backends/cuda/primitives/staging.h"
#include "backends/cuda/reduction/reducers.h"
#include "kernels/_weight_norm_interface.h"
#include "kernels/_weight_norm_interface_backward.h"
#include "ops/normalization/row_norm_terms.h"

namespace rush::cuda_backend {
namespace {

// Of a contiguous tensor with the sizes of `v`.
LineLayout slices_of(const TensorBase& v, int64_t dim) {
  DimVector sizes{1, weight_norm_slices(v, dim), v.numel()};
  if (sizes[1] != 1) {
    const int64_t axis = wrap_dim(dim, v.dim());
    sizes[0] = checked_numel(v.sizes().slice(0, axis));
    sizes[2] = checked_numel(v.sizes().slice(axis + 1));
  }
  return {sizes, contiguous_strides(sizes), DimSet::exactly({0, 2}, 3)};
}

void weight_norm(const TensorBase& v, const TensorBase& g, int64_t dim, const TensorBase& weight,
                 const TensorBase& norms) {
  const LineLayout slices = slices_of(v, dim);
  const StagedInput directions(v), lengths(g);
  fold_lines(slices, {FoldKind::EuclideanNorm, directions.elements(), elements_of(norms)});
  normalize_lines(slices, {directions.elements(),
                           elements_of(weight),
                           {{}, elements_of(norms), SpreadKind::Norm},
                           {lengths.elements(), {}, g.numel()}});
}

void weight_norm_backward(const TensorBase& grad, const TensorBase& v, const TensorBase& g,
                          const TensorBase& norms, int64_t dim, const TensorBase& of_v,
                          const TensorBase& of_g) {
  const LineLayout slices = slices_of(v, dim);
  const StagedInput upstream(grad), directions(v), lengths(g), staged_norms(norms);
  const StagedOutput of_lengths(of_g, kFloat);
  const Statistics statistics{{}, staged_norms.elements(), SpreadKind::Norm};
  const GradientSums sums{{}, of_lengths.elements()};
  sum_gradients(slices, {upstream.elements(), directions.elements(), statistics, sums});
  differentiate_lines(slices, {.grad = upstream.elements(),
                               .input = directions.elements(),
                               .result = elements_of(of_v),
                               .statistics = statistics,
                               .parameters = {lengths.elements(), {}, g.numel()},
                               .sums = sums,
                               .sums_are_weighted = false,
                               .divisor = 1});
  of_lengths.commit();
}

// The first two are `v` and `g`, or the gradient of their product and `v`.
template <class... Others>
bool are_narrow(const TensorBase& first, const TensorBase& second, Others...) {
  return first.dtype() != kDouble && second.dtype() != kDouble;
}

}  // namespace

void register_weight_norm_kernels() {
  kernels::_weight_norm_interface.set(kCUDA, weight_norm, are_narrow);
  kernels::_weight_norm_interface_backward.set(kCUDA, weight_norm_backward, are_narrow);
}

}  // namespace rush::cuda_backend
