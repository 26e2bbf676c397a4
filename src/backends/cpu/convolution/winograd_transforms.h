#pragma once

// The vector code of Winograd's algorithm. Every count of channels is a multiple of the lanes.

#include <cstdint>

#include "backends/cpu/gemm/tile.h"

namespace rush::cpu {

inline constexpr int64_t kLineFloats = kCacheLineBytes / sizeof(float);

/// Tiles of 4 interpolate at 0, at infinity, and at these two and their negatives. They make the
/// largest rounding error in a tile least; with 1 and 2 it would be several times as large.
inline constexpr float kNearPoint = 0.6875f;
inline constexpr float kFarPoint = 1.4375f;
/// The product of a point's distances from the other finite ones.
inline constexpr float kSpreadAtZero = kNearPoint * kNearPoint * kFarPoint * kFarPoint;
inline constexpr float kSpreadAtNear =
    2 * kNearPoint * kNearPoint * (kNearPoint * kNearPoint - kFarPoint * kFarPoint);
inline constexpr float kSpreadAtFar =
    2 * kFarPoint * kFarPoint * (kFarPoint * kFarPoint - kNearPoint * kNearPoint);

/// Values in Winograd's domain: the channels of position p start at data + p * stride.
template <class T>
struct Positions {
  T* data;
  int64_t stride;
  /// From one cache line of channels to the next. Only `FromPixels` takes another.
  int64_t line_stride = kLineFloats;

  T* at(int64_t position, int64_t channel) const {
    return data + position * stride + channel / kLineFloats * line_stride + channel % kLineFloats;
  }
};

/// The pixels of one output tile, row by row.
struct OutputTile {
  int64_t shift;  ///< Added to every pointer, so that tiles inside an image can share them.
  float* out[16];
  const float* addend[16];  ///< The first is null if there is none.
  int64_t channels;
  int64_t lookahead;  ///< From a pixel to its place in the next tile.
};

/// Likewise for a tile that is read.
struct InputTile {
  const float* const* pixels;
  int64_t shift;
  int64_t channels;
  int64_t lookahead;
};

struct WinogradTransforms {
  using FromPixels = void (*)(InputTile tile, Positions<float> target);

  /// From the nine taps, which are `taps.stride` apart.
  void (*weights)(Positions<const float> taps, int64_t count, Positions<float> target);
  /// From the (side + 2)^2 pixels of an input tile, row by row.
  FromPixels input;
  /// Returns whether every sum was finite. The scales of `finish` must be 1, and only a simple
  /// activation is applied.
  bool (*output)(Positions<const float> sums, const OutputTile& tile, const Finish<float>& finish);
  /// The transpose of `output`: from the side^2 pixels of its gradient.
  FromPixels gradient;
  /// The transpose of `weights`. Returns whether every sum was finite.
  bool (*taps)(Positions<const float> sums, int64_t count, Positions<float> target, bool adds);
};

WinogradTransforms winograd_transforms(int tile_side);

}  // namespace rush::cpu
