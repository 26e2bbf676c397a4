#include "backends/cpu/resampling/resample.h"
#include "backends/cpu/staged.h"
#include "kernels/_resample.h"

namespace rush::cpu {
namespace {

using Filter = ResamplingFilter;

// For some sizes PyTorch ignores the scale that it was given.
ResampledAxis simplified(ResampledAxis axis, bool is_image) {
  const bool same_size = axis.output_size == axis.input_size;
  if (axis.filter == Filter::Nearest) {
    if (is_image && (same_size || axis.output_size == 2 * axis.input_size)) axis.scale = 0;
  } else if (same_size && axis.filter != Filter::NearestExact && axis.filter != Filter::Cubic) {
    axis = {Filter::Nearest, axis.input_size, axis.output_size};
  }
  return axis;
}

void resample(const TensorBase& self, int64_t filter, IntArrayRef /*output_size*/,
              ArrayRef<double> scales, bool align_corners, const TensorBase& result) {
  if (result.numel() == 0) return;
  const bool is_image = self.dim() == 4;
  // Sums of bytes with 16-bit weights are exact only in float64.
  const bool blends_bytes =
      self.dtype() == kByte && static_cast<Filter>(filter) > Filter::NearestExact;
  const auto axis = [&](int64_t dim, double scale) {
    return simplified({static_cast<Filter>(filter), self.size(dim), result.size(dim), scale,
                       align_corners, blends_bytes},
                      is_image);
  };
  const MemoryFormat format = self.suggest_memory_format();
  const ScalarType dtype = self.dtype() == kDouble || blends_bytes ? kDouble : kFloat;
  const int64_t channels = format == MemoryFormat::ChannelsLast ? self.size(1) : 1;
  const StagedInput input(self, dtype, format);
  const StagedOutput output(result, dtype, format);
  resample_images(
      {.dtype = dtype,
       .images = self.size(0) * self.size(1) / channels,
       .channels = channels,
       .vertical = is_image ? axis(-2, scales.front()) : ResampledAxis{Filter::Nearest, 1, 1},
       .horizontal = axis(-1, scales.back()),
       .input = input.data<void>(),
       .output = output.data<void>(),
       .rounds_to_bytes = blends_bytes});
  output.commit();
}

}  // namespace

void register_resampling_kernels() { kernels::_resample.set(kCPU, resample); }

}  // namespace rush::cpu
