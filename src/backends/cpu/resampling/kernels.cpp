#include "backends/cpu/pixel_pitch.h"
#include "backends/cpu/resampling/resample.h"
#include "backends/cpu/staged.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_resample.h"
#include "kernels/_resample_backward.h"

namespace rush::cpu {
namespace {

using Filter = ResamplingFilter;

constexpr ResampledAxis kOnePixel{Filter::Nearest, 1, 1};

// For some sizes PyTorch ignores the scale that it was given.
ResampledAxis simplified(ResampledAxis axis, bool has_own_kernel) {
  const bool same_size = axis.output_size == axis.input_size;
  if (axis.filter == Filter::Nearest) {
    if (has_own_kernel && (same_size || axis.output_size == 2 * axis.input_size)) axis.scale = 0;
  } else if (same_size && axis.filter != Filter::NearestExact && axis.filter != Filter::Cubic) {
    axis = {Filter::Nearest, axis.input_size, axis.output_size};
  }
  return axis;
}

// The depth goes first, as the height of images that are one pixel wide, with a plane's elements
// for channels.
void resample_volumes(ResampleProblem planes, const ResampledAxis& depth) {
  if (depth.filter == Filter::Nearest && depth.input_size == depth.output_size &&
      depth.scale == 0) {
    planes.images *= depth.output_size;
    return resample_images(planes);
  }
  ResampleProblem stacks = planes;
  stacks.channels *= planes.vertical.input_size * planes.horizontal.input_size;
  stacks.input_pitch = stacks.output_pitch = stacks.channels;
  stacks.vertical = depth;
  stacks.horizontal = kOnePixel;
  planes.images *= depth.output_size;
  const Scratch<std::byte> between(checked_numel(
      {planes.images, stacks.channels, static_cast<int64_t>(elementSize(planes.dtype))}));
  planes.input = stacks.output = between.data();
  resample_images(stacks);
  resample_images(planes);
}

template <bool kTransposed>
void resample(const TensorBase& self, int64_t filter, IntArrayRef /*output_size*/,
              ArrayRef<double> scales, bool align_corners, const TensorBase& result) {
  if (result.numel() == 0) return;
  // PyTorch has kernels of their own for these, apart from its general one.
  const bool has_own_kernel =
      self.dim() == 4 ||
      (self.dim() == 5 && self.is_contiguous(MemoryFormat::ChannelsLast3d) && self.size(1) > 3);
  // Sums of bytes with 16-bit weights are exact only in float64.
  const bool blends_bytes =
      self.dtype() == kByte && static_cast<Filter>(filter) > Filter::NearestExact;
  const bool has_exact_weights = has_own_kernel && static_cast<Filter>(filter) == Filter::Linear;
  const ScalarType weights_for =
      blends_bytes || (self.is_floating_point() && !has_exact_weights) ? self.dtype() : kDouble;
  const auto axis = [&](int64_t dim) {
    if (self.dim() + dim < 2) return kOnePixel;
    const int64_t from = (kTransposed ? result : self).size(dim);
    const int64_t to = (kTransposed ? self : result).size(dim);
    const ResampledAxis forward = simplified(
        {static_cast<Filter>(filter), from, to, scales.end()[dim], align_corners, weights_for},
        has_own_kernel);
    return kTransposed ? forward.transpose() : forward;
  };
  if (pixel_pitch(self) && pixel_pitch(result)) {
    return resample_images({.dtype = kFloat,
                            .images = self.size(0),
                            .channels = self.size(1),
                            .vertical = axis(-2),
                            .horizontal = axis(-1),
                            .input = self.data_ptr(),
                            .output = result.data_ptr(),
                            .input_pitch = *pixel_pitch(self),
                            .output_pitch = *pixel_pitch(result)});
  }
  const MemoryFormat format = self.suggest_memory_format();
  const ScalarType dtype = self.dtype() == kDouble || blends_bytes ? kDouble : kFloat;
  const int64_t channels = format == MemoryFormat::Contiguous ? 1 : self.size(1);
  const StagedInput input(self, dtype, format);
  const StagedOutput output(result, dtype, format);
  const ResampleProblem problem{.dtype = dtype,
                                .images = self.size(0) * self.size(1) / channels,
                                .channels = channels,
                                .vertical = axis(-2),
                                .horizontal = axis(-1),
                                .input = input.data<void>(),
                                .output = output.data<void>(),
                                .rounds_to_bytes = blends_bytes};
  resample_volumes(problem, axis(-3));
  output.commit();
}

}  // namespace

void register_resampling_kernels() {
  kernels::_resample.set(kCPU, resample<false>);
  kernels::_resample_backward.set(kCPU, resample<true>);
  declare_freedoms(kernels::_resample, kCPU, {.takes_strides = has_pixel_pitches});
}

}  // namespace rush::cpu
