#pragma once

// The vector code of thin_product.h.

#include <cstdint>

#include "backends/cpu/gemm/matrix.h"
#include "backends/cpu/gemm/tile.h"

namespace rush::cpu {

/// The height of a tile that is narrower than a panel. Each row needs a general register, and x86
/// has no more to spare.
inline constexpr int kTallTileRows = 8;
/// Whole tiles of either height.
inline constexpr int64_t kChunkRows = 48;
/// A chunk also takes the last rows of its product, if they make less than a tile.
inline constexpr int64_t kMostChunkRows = kChunkRows + kTallTileRows;

/// A tile fetches a line from here for every two steps along the depth.
struct FetchStream {
  const char* next = nullptr;
  int64_t step = 0;  ///< In bytes.
};

/// Some rows of a product, times a piece of one panel.
struct ThinChunk {
  /// The lists repeat the last row, to fill its tile.
  const float* const* left;
  float* const* out;
  const float* const* addend;  ///< Optional. It may be `out`.
  int64_t rows;

  /// Element i of a left row lies at `first_step + steps[i]`.
  const int64_t* steps;
  int64_t first_step;
  int64_t depth;

  const float* right;  ///< Its rows are whole vectors, with no gaps.
  Interval columns;
  Finish<float> finish;  ///< Only the bias and a simple activation are applied.

  FetchStream stream;
  bool fetches_out;
};

using ThinKernel = void (*)(ThinChunk&);

/// For a panel of this many vectors.
ThinKernel thin_kernel(int64_t vectors);

}  // namespace rush::cpu
