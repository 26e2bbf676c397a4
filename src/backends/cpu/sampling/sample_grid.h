#pragma once

#include <cstdint>

#include <rushlight/array_ref.h>
#include <rushlight/scalar_type.h>

#include "ops/sampling/grid_modes.h"

namespace rush::cpu {

/// Dense elements: an input of sizes [batch, channels, extents...], a grid of [batch, points,
/// coordinates] and an output of [batch, channels, points].
struct GridProblem {
  ScalarType dtype;  ///< float64, or float32 if an int32 can count the pixels of a channel.
  int64_t batch;
  int64_t channels;
  int64_t points;
  IntArrayRef extents;
  GridInterpolation interpolation;
  GridPadding padding;
  GridUnits units;
  IntArrayRef by;  ///< The coordinates that the weights are differentiated by, with repeats.
  const void* input;
  const void* grid;
  void* output;
  /// With this, `sample_grid` gives the gradient for the grid of the sum of the samples times
  /// `factors`.
  bool differentiates = false;
  const void* factors = nullptr;
};

void sample_grid(const GridProblem& problem);
/// The transpose, for which `input` has the sizes of the samples and `output` those of the pixels.
void spread_over_grid(const GridProblem& problem);

}  // namespace rush::cpu
