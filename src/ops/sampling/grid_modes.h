#pragma once

// The first two are numbered as in ATen's schemas.

namespace rush {

enum class GridInterpolation { Linear, Nearest, Cubic };

/// What lies outside the input.
enum class GridPadding { Zeros, Border, Reflection };

/// What a grid's coordinates measure.
enum class GridUnits {
  Edges,    ///< -1 and 1 are the outer edges of the input.
  Centres,  ///< They are the centres of its outer pixels.
  Pixels,   ///< A coordinate is the index of a pixel.
};

constexpr GridUnits grid_units(bool align_corners) {
  return align_corners ? GridUnits::Centres : GridUnits::Edges;
}

}  // namespace rush
