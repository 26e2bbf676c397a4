#include "backends/cpu/sampling/sample_grid.h"
#include "backends/cpu/staged.h"
#include "core/visit_dtype.h"
#include "kernels/grid_sampler_2d.h"
#include "kernels/grid_sampler_3d.h"

namespace rush::cpu {
namespace {

void grid_sampler(const TensorBase& input, const TensorBase& grid, int64_t interpolation_mode,
                  int64_t padding_mode, bool align_corners, const TensorBase& result) {
  if (result.numel() == 0) return;
  const IntArrayRef extents = input.sizes().slice(2);
  bool fits_float = checked_numel(extents) <= INT32_MAX;
  // Beyond this, float32 no longer tells neighbouring pixels apart.
  for (const int64_t extent : extents) fits_float &= extent <= 1 << 24;
  const ScalarType dtype = fits_float ? compute_dtype(input.dtype()) : kDouble;
  const StagedInput pixels(input, dtype), points(grid, dtype);
  const StagedOutput output(result, dtype);
  sample_grid({.dtype = dtype,
               .batch = input.size(0),
               .channels = input.size(1),
               .points = checked_numel(result.sizes().slice(2)),
               .extents = extents,
               .interpolation = static_cast<GridInterpolation>(interpolation_mode),
               .padding = static_cast<GridPadding>(padding_mode),
               .align_corners = align_corners,
               .input = pixels.data<void>(),
               .grid = points.data<void>(),
               .output = output.data<void>()});
  output.commit();
}

}  // namespace

void register_sampling_kernels() {
  kernels::grid_sampler_2d.set(kCPU, grid_sampler);
  kernels::grid_sampler_3d.set(kCPU, grid_sampler);
}

}  // namespace rush::cpu
