#include "backends/cpu/sampling/sample_grid.h"
#include "backends/cpu/staged.h"
#include "core/visit_dtype.h"
#include "kernels/_grid_gradient.h"
#include "kernels/_sample_grid.h"
#include "kernels/_spread_over_grid.h"
#include "kernels/grid_sampler_2d.h"
#include "kernels/grid_sampler_3d.h"

namespace rush::cpu {
namespace {

struct Sampling {
  const TensorBase& grid;
  int64_t interpolation;
  int64_t padding;
  int64_t units;
  IntArrayRef by;
};

void run_on_grid(void (*run)(const GridProblem&), const Sampling& sampling, IntArrayRef extents,
                 const TensorBase& input, const TensorBase& factors, const TensorBase& result) {
  const auto& [grid, interpolation, padding, units, by] = sampling;
  if (result.numel() == 0) return;
  bool fits_float = checked_numel(extents) <= INT32_MAX;
  // Beyond this, float32 no longer tells neighbouring pixels apart.
  for (const int64_t extent : extents) fits_float &= extent <= 1 << 24;
  const ScalarType dtype = fits_float ? compute_dtype(input.dtype()) : kDouble;
  const StagedInput source(input, dtype), points(grid, dtype), weights(factors, dtype);
  const StagedOutput output(result, dtype);
  run({.dtype = dtype,
       .batch = input.size(0),
       .channels = input.size(1),
       .points = checked_numel(grid.sizes().slice(1, extents.size())),
       .extents = extents,
       .interpolation = static_cast<GridInterpolation>(interpolation),
       .padding = static_cast<GridPadding>(padding),
       .units = static_cast<GridUnits>(units),
       .by = by,
       .input = source.data<void>(),
       .grid = points.data<void>(),
       .output = output.data<void>(),
       .differentiates = factors.defined(),
       .factors = weights.data<void>()});
  output.commit();
}

void sample(const TensorBase& input, const TensorBase& grid, int64_t interpolation, int64_t padding,
            int64_t units, IntArrayRef by, const TensorBase& result) {
  run_on_grid(sample_grid, {grid, interpolation, padding, units, by}, input.sizes().slice(2), input,
              {}, result);
}

void grid_sampler(const TensorBase& input, const TensorBase& grid, int64_t interpolation_mode,
                  int64_t padding_mode, bool align_corners, const TensorBase& result) {
  sample(input, grid, interpolation_mode, padding_mode,
         static_cast<int64_t>(grid_units(align_corners)), {}, result);
}

void spread(const TensorBase& values, const TensorBase& grid, IntArrayRef extents,
            int64_t interpolation, int64_t padding, int64_t units, IntArrayRef by,
            const TensorBase& result) {
  run_on_grid(spread_over_grid, {grid, interpolation, padding, units, by}, extents, values, {},
              result);
}

void grid_gradient(const TensorBase& values, const TensorBase& input, const TensorBase& grid,
                   int64_t interpolation, int64_t padding, int64_t units, IntArrayRef by,
                   const TensorBase& result) {
  run_on_grid(sample_grid, {grid, interpolation, padding, units, by}, input.sizes().slice(2), input,
              values, result);
}

}  // namespace

void register_sampling_kernels() {
  kernels::grid_sampler_2d.set(kCPU, grid_sampler);
  kernels::grid_sampler_3d.set(kCPU, grid_sampler);
  kernels::_sample_grid.set(kCPU, sample);
  kernels::_grid_gradient.set(kCPU, grid_gradient);
  kernels::_spread_over_grid.set(kCPU, spread);
}

}  // namespace rush::cpu
