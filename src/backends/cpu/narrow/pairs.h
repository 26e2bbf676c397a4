#pragma once

// Products of bfloat16 with sums in float32, on AVX-512 BF16 or AMX. Both multiply pairs that are
// adjacent along the depth, and read the same layouts.
//
// A group of a panel is two tiles, each of 16 pairs along the depth by 16 columns. The left
// operand has each group's rows together, a cache line each, so that a tile of it is one run of
// memory too.

#include <cstdint>

#include <rushlight/detail/function_ref.h>
#include <rushlight/half.h>

#include "backends/cpu/narrow/products.h"

namespace rush::cpu {

inline constexpr int kPairPanelWidth = 32;
inline constexpr int kPairTileWidth = 16;
inline constexpr int kPairTileBytes = kPairTileWidth * kWeightGroup * sizeof(BFloat16);
inline constexpr int kPairGroupBytes = 2 * kPairTileBytes;
inline constexpr int kStripRows = 16;

/// Up to `kStripRows` evenly spaced rows of the left operand. That many are readable.
struct Strip {
  const BFloat16* left = nullptr;
  int64_t rows = 0;
};

/// sums (+)= two strips x some groups of a panel. The second strip may have no rows.
struct PairBlock {
  Strip strips[2];
  int64_t row_stride = 0;
  int64_t groups = 0;
  const int64_t* offsets = nullptr;  ///< Where each group lies from the start of a row.
  const uint8_t* right = nullptr;
  float* sums = nullptr;  ///< `kStripRows` rows of the panel's width for each strip.
  bool accumulates = false;
  /// With each group, this many more cache lines from `upcoming` on are fetched.
  const uint8_t* upcoming = nullptr;
  int64_t lines_per_group = 0;
};

struct PairKernels {
  bool uses_tiles = false;
  /// Rounds a row of the left operand, whose groups then lie `stride` apart.
  void (*round)(const float* row, int64_t depth, BFloat16* left, int64_t stride) = nullptr;
  /// Calls `work`, within which this thread may call `multiply`.
  void (*with_registers)(detail::FunctionRef<void()> work) = nullptr;
  void (*multiply)(const PairBlock&) = nullptr;
};

/// The best that this CPU has, or null.
const PairKernels* pair_kernels();

/// It only packs and widens.
const PanelFormat& pair_format();

/// A weight in another format of the same width is converted a block at a time.
void convolve_in_pairs(const NarrowConvolution& convolution, const PairKernels& kernels);

}  // namespace rush::cpu
