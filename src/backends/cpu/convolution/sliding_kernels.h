#pragma once

// The vector code of sliding.h. A tile is some neighbouring pixels of one vector of channels. Each
// input that it loads serves all the taps and pixels that meet it.

#include <cstdint>

#include "backends/cpu/convolution/problem.h"
#include "backends/cpu/gemm/matrix.h"

namespace rush::cpu {

enum class SlidingKind { Depthwise, NarrowGroups, Maximum };

/// A row of the result.
struct SlidingRow {
  const float* const* inputs;  ///< The rows beneath `taps`.
  Interval taps;               ///< Those of the window's rows that meet no padding.
  float* out;
  const float* addend;  ///< Optional.
};

/// The tiles at the same pixels of some rows, and in some consecutive vectors.
struct SlidingTiles {
  const SlidingRow* rows;
  int64_t row_count;
  int64_t channels;  ///< Whole vectors, except for `one_pixel`.

  /// From the start of a row to the first window, which may begin in the padding.
  int64_t input_offset;
  int64_t input_step;  ///< From pixel to pixel.
  Interval inside;     ///< The columns beneath the tile that are not padding.
  int64_t out_offset;
  int64_t out_step;
  /// What lies this far past the inputs and the outputs is fetched, unless it is 0.
  int64_t input_lookahead;
  int64_t out_lookahead;

  /// A row for each tap and each input of a group.
  Rows<const float> weights;
  int64_t group_size;
  int64_t taps_across;
  Finish<float> finish;  ///< Only a simple activation is applied.
};

inline constexpr int kLongTile = 7;
inline constexpr int kShortTile = 4;

struct SlidingKernels {
  using Function = void (*)(const SlidingTiles&);

  /// They are null if there are none for this window. At either end, at most half a window may
  /// lie in the padding.
  Function long_tile = nullptr;
  Function short_tile = nullptr;
  /// For any window and padding.
  Function one_pixel = nullptr;
};

SlidingKernels sliding_kernels(SlidingKind kind, const ConvolutionAxis& width);

}  // namespace rush::cpu
