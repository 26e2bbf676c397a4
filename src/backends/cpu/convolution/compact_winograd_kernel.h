#pragma once

// The vector code of compact_winograd.h.

#include <cstdint>

#include "backends/cpu/convolution/winograd_transforms.h"

namespace rush::cpu {

/// The sums of this many tiles, at one row of six positions, fill 24 registers.
inline constexpr int64_t kGroupTiles = 4;
/// A group's values for one line of inputs: by position, then by tile.
inline constexpr int64_t kGroupFloats = 36 * kGroupTiles * kLineFloats;
/// The taps of this many inputs, for one vector of outputs, stay in L1 for all rows of positions.
inline constexpr int64_t kSlabInputs = 2 * kLineFloats;

struct CompactSlab {
  const float* weights;       ///< By tap, then by input.
  const float* next_weights;  ///< They are fetched meanwhile.
  const float* values;        ///< Of one group, by line of inputs.
  Positions<float> sums;      ///< Of the first tile.
  int64_t tile_stride;
  bool adds;
};

void multiply_compact_slab(const CompactSlab& slab);

}  // namespace rush::cpu
