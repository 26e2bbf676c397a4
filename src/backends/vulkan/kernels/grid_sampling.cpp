// Sampling at the points of a grid, and its transpose.

#include "backends/vulkan/primitives/indexed.h"
#include "backends/vulkan/primitives/moves.h"
#include "core/shape.h"
#include "core/visit_dtype.h"
#include "kernels/_sample_grid.h"
#include "kernels/_spread_over_grid.h"
#include "kernels/grid_sampler_2d.h"
#include "kernels/grid_sampler_3d.h"
#include "ops/sampling/grid_modes.h"

namespace rush::vulkan_backend {
namespace {

struct Grid {
  const TensorBase& points;
  int64_t interpolation;
  int64_t padding;
  int64_t units;
  IntArrayRef by;
};

// Both are of samples, one channel, points, and each point's taps.
struct Taps {
  View pixels;
  View weights;
};

Taps taps_of(const Grid& grid, IntArrayRef extents) {
  const auto interpolation = static_cast<GridInterpolation>(grid.interpolation);
  const DimVector strides = contiguous_strides(extents);
  struct {
    Int4 extents;
    Int4 strides;
    Int4 orders;
  } parameters{};
  int64_t count = 1;
  for (size_t coordinate = 0; coordinate < extents.size(); ++coordinate) {
    parameters.extents.values[coordinate] = to_int(extents[extents.size() - 1 - coordinate]);
    parameters.strides.values[coordinate] = to_int(strides[extents.size() - 1 - coordinate]);
    if (interpolation != GridInterpolation::Nearest)
      count *= interpolation == GridInterpolation::Cubic ? 4 : 2;
  }
  for (const int64_t coordinate : grid.by) ++parameters.orders.values[coordinate];
  const View points = flattened(grid.points, 1, grid.points.dim() - 1).inserted(1);
  const IntArrayRef sites = IntArrayRef(points.sizes).slice(0, 3);
  const DimVector sizes{sites[0], 1, sites[2], count};
  const Taps taps{View::temporary(sizes, kInt),
                  View::temporary(sizes, compute_dtype(points.dtype))};
  Dispatch("grid_taps", arithmetic_of(points.dtype))
      .reads(points, 1)
      .writes(taps.pixels, 1)
      .writes(taps.weights, 1)
      .chooses({to_int(grid.interpolation), to_int(grid.padding), to_int(grid.units)})
      .with(parameters)
      .run(count);
  return taps;
}

void sample(const TensorBase& input, const TensorBase& grid, int64_t interpolation, int64_t padding,
            int64_t units, IntArrayRef by, const TensorBase& result) {
  const Taps taps = taps_of({grid, interpolation, padding, units, by}, input.sizes().slice(2));
  write_flattened(result, 2, result.dim(), [&](const View& samples) {
    fold_bags({flattened(input, 2, input.dim()).inserted(2), taps.pixels, taps.weights}, samples);
  });
}

void grid_sampler(const TensorBase& input, const TensorBase& grid, int64_t interpolation_mode,
                  int64_t padding_mode, bool align_corners, const TensorBase& result) {
  sample(input, grid, interpolation_mode, padding_mode,
         static_cast<int64_t>(grid_units(align_corners)), {}, result);
}

void spread(const TensorBase& values, const TensorBase& grid, IntArrayRef extents,
            int64_t interpolation, int64_t padding, int64_t units, IntArrayRef by,
            const TensorBase& result) {
  const Taps taps = taps_of({grid, interpolation, padding, units, by}, extents);
  const View terms = stored(Term(flattened(values, 2, values.dim()).inserted(-1)) * taps.weights);
  write_flattened(result, 2, result.dim(), [&](const View& channels) {
    fill(channels, 0);
    fold_indexed(kSum, channels, flattened(taps.pixels, 2, 4), flattened(terms, 2, 4));
  });
}

}  // namespace

void register_grid_sampling_kernels() {
  kernels::grid_sampler_2d.set(kVulkan, grid_sampler);
  kernels::grid_sampler_3d.set(kVulkan, grid_sampler);
  kernels::_sample_grid.set(kVulkan, sample);
  kernels::_spread_over_grid.set(kVulkan, spread);
}

}  // namespace rush::vulkan_backend
