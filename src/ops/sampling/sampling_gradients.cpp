#include "ops/sampling/sampling_gradients.h"

#include "internal_ops/_grid_gradient.h"
#include "internal_ops/_sample_grid.h"
#include "internal_ops/_spread_over_grid.h"
#include "ops/sampling/grid_modes.h"

namespace rush::gradients {

GridSampling::GridSampling(Tensor grid, int64_t interpolation, int64_t padding, int64_t units,
                           IntArrayRef by)
    : grid_(std::move(grid)),
      interpolation_(interpolation),
      padding_(padding),
      units_(units),
      by_(by) {}

GridSampling::GridSampling(Tensor grid, int64_t interpolation, int64_t padding, bool align_corners)
    : GridSampling(std::move(grid), interpolation, padding,
                   static_cast<int64_t>(grid_units(align_corners)), {}) {}

Tensor GridSampling::sample(const Tensor& input) const {
  return _sample_grid(input, grid_, interpolation_, padding_, units_, by_);
}

Tensor GridSampling::spread(const Tensor& values, IntArrayRef input_sizes) const {
  return _spread_over_grid(values, grid_, input_sizes.slice(2), interpolation_, padding_, units_,
                           by_);
}

Tensor GridSampling::grid_gradient(const Tensor& values, const Tensor& input) const {
  return _grid_gradient(values, input, grid_, interpolation_, padding_, units_, by_);
}

}  // namespace rush::gradients
