#pragma once

// The vector code beneath all matrix products and convolutions, as a table of plain functions, so
// that the code that plans and loops is compiled only once. `T` is float or double.

#include <cstdint>

#include "backends/cpu/gemm/finish_tile.h"
#include "backends/cpu/gemm/matrix.h"
#include "backends/cpu/gemm/tile.h"

namespace rush::cpu {

template <class T>
struct MicroKernels {
  using TileFunction = void (*)(const MicroTile<T>&);

  int64_t lanes;
  int64_t panel_width;
  int64_t steps_per_prefetch;
  /// How many addresses `multiply_and_stream` fetches in that many steps.
  int64_t stream_rate;

  /// out = finish(left x right), indexed by rows - 1 and vectors - 1. Reads and writes whole
  /// vectors, and needs `finish.is_simple()` unless it stops at `sums`.
  TileFunction multiply[kTileRows][kMaxTileVectors];
  /// The same, and a little faster, for a whole packed panel. Indexed by rows - 1.
  TileFunction multiply_panel[kTileRows];
  /// For whole panels, when so few tiles share one that they must fetch the next at memory's full
  /// speed. Indexed by rows - 1.
  TileFunction multiply_and_stream[kTileRows];
  /// Likewise, but each column has its own left element: a depthwise convolution. Each segment is
  /// one tap. Indexed by vectors - 1.
  TileFunction multiply_columnwise[kMaxTileVectors];
  /// For segments of one element each, as in the gradient of a convolution's weight. It fetches
  /// `stream` at the same offsets. Indexed by whether there are more than 4 rows, and vectors - 1.
  TileFunction multiply_scattered[2][kMaxTileVectors];
  FinishTile<T> finish_tile;
};

template <class T>
const MicroKernels<T>& micro_kernels();
template <>
const MicroKernels<float>& micro_kernels();
template <>
const MicroKernels<double>& micro_kernels();

}  // namespace rush::cpu
