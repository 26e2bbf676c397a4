#include <algorithm>

#include "backends/cuda/primitives/staging.h"
#include "backends/cuda/softmax/softmax_rows.h"
#include "core/shape.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_log_softmax.h"
#include "kernels/_log_softmax_backward_data.h"
#include "kernels/_safe_softmax.h"
#include "kernels/_softmax.h"
#include "kernels/_softmax_backward_data.h"
#include "kernels/_softmax_excluding.h"
#include "kernels/_softmax_excluding_backward.h"

namespace rush::cuda_backend {
namespace {

RowShape rows_along(const TensorBase& result, int64_t dim) {
  if (result.dim() == 0 || result.size(dim) == 1) return {result.numel(), 1};
  return {result.numel() / result.size(dim), result.size(dim), result.stride(dim)};
}

// A padding mask is read where it lies, with strides of zero for heads and queries.
ScoreMask score_mask(const TensorBase& mask, IntArrayRef scores, int64_t dim) {
  if (!mask.defined()) return {};
  DimVector sizes = scores;
  const DimVector strides = broadcast_strides(mask.sizes(), mask.strides(), sizes.size());
  int64_t stride = 0;
  if (!sizes.empty()) {
    dim = wrap_dim(dim, std::ssize(sizes));
    sizes[dim] = 1;
    stride = strides[dim];
  }
  const StridedLayout rows = merge_dims(sizes, {IntArrayRef(strides)});
  const auto keeps_alignment = [](int64_t step) { return step % kQuad == 0; };
  return {.flags = elements_of(mask),
          .starts = OffsetMap<1>(rows),
          .stride = stride,
          .may_pack = stride == 1 &&
                      (rows.numel() == 1 || std::ranges::all_of(rows.strides[0], keeps_alignment))};
}

template <SoftmaxKind kKind>
void masked_softmax(const TensorBase& self, const TensorBase& mask, int64_t dim,
                    const TensorBase& result) {
  if (result.numel() == 0) return;
  const StagedInput scores =
      StagedInput::computed_in(self, result.dtype() == kDouble ? kDouble : kFloat);
  run_softmax(rows_along(result, dim), {kKind, scores.elements(), elements_of(result),
                                        score_mask(mask, result.sizes(), dim)});
}

template <SoftmaxKind kKind, class DtypeOption>
void softmax(const TensorBase& self, int64_t dim, DtypeOption, const TensorBase& result) {
  masked_softmax<kKind>(self, {}, dim, result);
}

template <SoftmaxKind kKind>
void masked_backward(const TensorBase& grad, const TensorBase& output, const TensorBase& mask,
                     int64_t dim, const TensorBase& result) {
  if (result.numel() == 0) return;
  const StagedInput g(grad), y(output);
  run_softmax_backward(rows_along(result, dim),
                       {kKind, g.elements(), y.elements(), elements_of(result),
                        score_mask(mask, result.sizes(), dim)});
}

template <SoftmaxKind kKind>
void backward(const TensorBase& grad, const TensorBase& output, int64_t dim,
              ScalarType /*input_dtype*/, const TensorBase& result) {
  masked_backward<kKind>(grad, output, {}, dim, result);
}

template <class... Others>
bool is_narrow(const TensorBase& grad, Others...) {
  return grad.dtype() != kDouble;
}

}  // namespace

void register_softmax_kernels() {
  using enum SoftmaxKind;
  kernels::_softmax.set(kCUDA, softmax<Plain>);
  kernels::_log_softmax.set(kCUDA, softmax<Log>);
  kernels::_safe_softmax.set(kCUDA, softmax<Safe>);
  kernels::_softmax_excluding.set(kCUDA, masked_softmax<Plain>);
  kernels::_softmax_backward_data.set(kCUDA, backward<Plain>, is_narrow);
  kernels::_log_softmax_backward_data.set(kCUDA, backward<Log>, is_narrow);
  kernels::_softmax_excluding_backward.set(kCUDA, masked_backward<Plain>, is_narrow);
  for (const AnyKernelSlot* slot : std::initializer_list<const AnyKernelSlot*>{
           &kernels::_softmax, &kernels::_log_softmax, &kernels::_safe_softmax,
           &kernels::_softmax_excluding}) {
    declare_freedoms(*slot, kCUDA, {.may_overwrite = "self"});
  }
}

}  // namespace rush::cuda_backend
