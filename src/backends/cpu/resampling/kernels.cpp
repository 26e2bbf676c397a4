#include "backends/cpu/pixel_pitch.h"
#include "backends/cpu/resampling/resample.h"
#include "backends/cpu/staged.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_resample.h"
#include "kernels/_resample_backward.h"

namespace rush::cpu {
namespace {

// The depth goes first, as the height of images that are one pixel wide, with a plane's elements
// for channels.
void resample_volumes(ResampleProblem planes, const ResampledAxis& depth) {
  if (depth.is_identity()) {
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
  const Resampling resampling{
      self, static_cast<ResamplingFilter>(filter), scales, align_corners, result, kTransposed};
  const bool blends_bytes = resampling.blends_bytes();
  if (pixel_pitch(self) && pixel_pitch(result)) {
    return resample_images({.dtype = kFloat,
                            .images = self.size(0),
                            .channels = self.size(1),
                            .vertical = resampling.axis(-2),
                            .horizontal = resampling.axis(-1),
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
                                .vertical = resampling.axis(-2),
                                .horizontal = resampling.axis(-1),
                                .input = input.data<void>(),
                                .output = output.data<void>(),
                                .rounds_to_bytes = blends_bytes};
  resample_volumes(problem, resampling.axis(-3));
  output.commit();
}

}  // namespace

void register_resampling_kernels() {
  kernels::_resample.set(kCPU, resample<false>);
  kernels::_resample_backward.set(kCPU, resample<true>);
  declare_freedoms(kernels::_resample, kCPU, {.takes_strides = has_pixel_pitches});
}

}  // namespace rush::cpu
