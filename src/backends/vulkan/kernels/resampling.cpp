#include "backends/vulkan/primitives/boxes.h"
#include "backends/vulkan/primitives/moves.h"
#include "core/visit_dtype.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_resample.h"
#include "kernels/_resample_backward.h"
#include "ops/resampling/axis_filter.h"

namespace rush::vulkan_backend {
namespace {

// Repeats of an input are joined.
template <class Position>
AxisSpans spans_of(const ResampledAxis& axis) {
  if (axis.transposed) return spans_of<Position>(axis.transpose()).transposed(axis.output_size);
  const AxisFilter<Position> filter(axis);
  AxisSpans found{std::vector<AxisSpans::Span>(axis.output_size)};
  for (int64_t output = 0; output < axis.output_size; ++output) {
    AxisSpans::Span& span = found.spans[output];
    filter.for_each_tap(output, [&](int64_t tap, int64_t source, Position weight) {
      if (tap == 0) span.first = source;
      span.weights.resize(source - span.first + 1);
      span.weights.back() += weight;
    });
  }
  return found;
}

// Gives whole weights of 16 bits, and returns what stands for 1 among them.
int64_t to_fixed_point(AxisSpans& axis) {
  double largest = 0;
  for (const auto& [first, weights] : axis.spans)
    largest = std::max(largest, std::ranges::max(weights));
  const double one = AxisFilter<double>::fixed_point_one(largest);
  for (auto& [first, weights] : axis.spans) {
    for (double& weight : weights) weight = std::round(weight * one);
  }
  return static_cast<int64_t>(one);
}

// As in PyTorch, sums are rounded to bytes after each dimension: depth, width and then height.
void resample_bytes(const Resampling& resampling) {
  const View result = as_volumes(resampling.result, resampling.result.dim() - 2);
  View images = as_volumes(resampling.self, resampling.self.dim() - 2);
  for (const int64_t dim : {-3, -1, -2}) {
    if (resampling.axis(dim).is_identity()) continue;
    BoxSpans axes;
    for (int axis = 0; axis < 3; ++axis) axes[axis] = AxisSpans::identity(images.size(axis - 3));
    axes[dim + 3] = spans_of<double>(resampling.axis(dim));
    const int64_t one = to_fixed_point(axes[dim + 3]);
    const View sums = View::temporary(images.narrowed(dim, 0, result.size(dim)).sizes, kLong);
    blend(images, axes, sums);
    images = stored(clamp(quotient(Term(sums) + one / 2, one), 0, UINT8_MAX).to(kByte));
  }
  copy(result, images);
}

template <bool kTransposed>
void resample(const TensorBase& self, int64_t filter, IntArrayRef /*output_size*/,
              ArrayRef<double> scales, bool align_corners, const TensorBase& result) {
  if (result.numel() == 0) return;
  if (kTransposed && !self.is_floating_point()) fail_unsupported_dtype(self.dtype());
  const Resampling resampling{
      self, static_cast<ResamplingFilter>(filter), scales, align_corners, result, kTransposed};
  if (resampling.blends_bytes()) return resample_bytes(resampling);
  BoxSpans axes;
  for (int axis = 0; axis < 3; ++axis) {
    axes[axis] =
        (self.dtype() == kDouble ? spans_of<double> : spans_of<float>)(resampling.axis(axis - 3));
  }
  blend(as_volumes(self, self.dim() - 2), axes, as_volumes(result, self.dim() - 2));
}

}  // namespace

void register_resampling_kernels() {
  kernels::_resample.set(kVulkan, resample<false>);
  kernels::_resample_backward.set(kVulkan, resample<true>);
  declare_freedoms(kernels::_resample, kVulkan, {.takes_strides = any_strides});
}

}  // namespace rush::vulkan_backend
