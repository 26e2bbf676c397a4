#include "core/check.h"
#include "core/make_tensor.h"
#include "ops/check_like.h"
#include "ops/sampling/grid_modes.h"

namespace rush::rules {
namespace {

TensorSpec sampled(int64_t rank, const TensorBase& input, const TensorBase& grid,
                   int64_t interpolation, int64_t padding) {
  check(input.dim() == rank + 2 && grid.dim() == rank + 2,
        "input and grid must have {} dimensions, but have sizes {} and {}", rank + 2, input.sizes(),
        grid.sizes());
  check(grid.size(0) == input.size(0) && grid.size(-1) == rank,
        "grid must have the input's batch of {}, and end with {} coordinates, but has sizes {}",
        input.size(0), rank, grid.sizes());
  check(checked_numel(input.sizes().slice(2)) > 0, "there is nothing to sample in sizes {}",
        input.sizes());
  check<NotImplementedError>(input.is_floating_point(),
                             "expected a floating-point input, but got {}", input.dtype());
  check(grid.dtype() == input.dtype(), "input is {}, but grid is {}. Convert one with to()",
        input.dtype(), grid.dtype());
  const GridInterpolation last = rank == 2 ? GridInterpolation::Cubic : GridInterpolation::Nearest;
  check(interpolation >= 0 && interpolation <= static_cast<int64_t>(last),
        "interpolation_mode must be 0 (linear), 1 (nearest) or, for images, 2 (cubic), but is {}",
        interpolation);
  check(padding >= 0 && padding <= static_cast<int64_t>(GridPadding::Reflection),
        "padding_mode must be 0 (zeros), 1 (border) or 2 (reflection), but is {}", padding);
  DimVector sizes = input.sizes().slice(0, 2);
  sizes.append(grid.sizes().slice(1, rank));
  return TensorSpec::contiguous(sizes, input.dtype());
}

}  // namespace

TensorSpec grid_sampler_2d(const TensorBase& input, const TensorBase& grid,
                           int64_t interpolation_mode, int64_t padding_mode,
                           bool /*align_corners*/) {
  return sampled(2, input, grid, interpolation_mode, padding_mode);
}

TensorSpec grid_sampler_3d(const TensorBase& input, const TensorBase& grid,
                           int64_t interpolation_mode, int64_t padding_mode,
                           bool /*align_corners*/) {
  return sampled(3, input, grid, interpolation_mode, padding_mode);
}

TensorSpec _sample_grid(const TensorBase& input, const TensorBase& grid, int64_t interpolation,
                        int64_t padding, int64_t units, IntArrayRef by) {
  const int64_t rank = input.dim() == 5 ? 3 : 2;
  check(units >= 0 && units <= static_cast<int64_t>(GridUnits::Pixels), "there are no units {}",
        units);
  for (const int64_t coordinate : by) {
    check(coordinate >= 0 && coordinate < rank, "a point has no coordinate {}", coordinate);
  }
  return sampled(rank, input, grid, interpolation, padding);
}

TensorSpec _spread_over_grid(const TensorBase& values, const TensorBase& grid, IntArrayRef extents,
                             int64_t interpolation, int64_t padding, int64_t units,
                             IntArrayRef by) {
  check(values.dim() == std::ssize(extents) + 2, "values of sizes {} do not suit extents {}",
        values.sizes(), extents);
  DimVector sizes = values.sizes().slice(0, 2);
  sizes.append(extents);
  TensorSpec input = TensorSpec::contiguous(sizes, values.dtype());
  const TensorSpec samples =
      _sample_grid(allocate_tensor(input, kMeta), grid, interpolation, padding, units, by);
  check_like("values", values, samples.sizes, samples.dtype);
  return input;
}

TensorSpec _grid_gradient(const TensorBase& values, const TensorBase& input, const TensorBase& grid,
                          int64_t interpolation, int64_t padding, int64_t units, IntArrayRef by) {
  const TensorSpec samples = _sample_grid(input, grid, interpolation, padding, units, by);
  check_like("values", values, samples.sizes, samples.dtype);
  return TensorSpec::contiguous(grid.sizes(), grid.dtype());
}

}  // namespace rush::rules
