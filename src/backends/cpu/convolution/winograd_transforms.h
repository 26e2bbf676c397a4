#pragma once

// The vector code of Winograd's algorithm. Every count of channels is a multiple of the lanes.

#include <cstdint>

#include "backends/cpu/gemm/tile.h"

namespace rush::cpu {

/// Values in Winograd's domain: the channels of position p start at data + p * stride.
template <class T>
struct Positions {
  T* data;
  int64_t stride;
};

/// The pixels of one output tile, row by row.
struct OutputTile {
  float* out[16];
  const float* addend[16];  ///< The first is null if there is none.
  int64_t channels;
  int64_t lookahead;  ///< From a pixel to its place in the next tile.
};

struct WinogradTransforms {
  /// From the nine taps, which are `taps.stride` apart.
  void (*weights)(Positions<const float> taps, int64_t count, Positions<float> target);
  /// From the (side + 2)^2 pixels of an input tile, row by row.
  void (*input)(const float* const* pixels, int64_t channels, int64_t lookahead,
                Positions<float> target);
  /// Returns whether every sum was finite. The scales of `finish` must be 1.
  bool (*output)(Positions<const float> sums, const OutputTile& tile, const Finish<float>& finish);
};

WinogradTransforms winograd_transforms(int tile_side);

}  // namespace rush::cpu
