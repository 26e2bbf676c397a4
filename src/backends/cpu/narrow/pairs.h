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
/// 14 x 2 sums, 2 vectors of weights and 2 of the left operand fill AVX-512's registers.
inline constexpr int kVectorStripRows = 14;

/// Up to `kStripRows` evenly spaced rows of the left operand. That many are readable.
struct Strip {
  const BFloat16* left = nullptr;
  int64_t rows = 0;
  /// Where the first row's results will go, and what is added to them. Both are optional.
  float* out = nullptr;
  const float* addend = nullptr;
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
  int64_t out_stride = 0;
  /// If set, vectors store whole rows of results in place of the sums. Its activation is simple.
  const Finish<float>* finish = nullptr;
};

struct PairKernels {
  bool uses_tiles = false;
  /// Rounds rows of the left operand, whose groups then lie `stride` apart.
  void (*round)(const Matrix<const float>& rows, BFloat16* left, int64_t stride) = nullptr;
  /// Calls `work`, within which this thread may call `multiply`.
  void (*with_registers)(detail::FunctionRef<void()> work) = nullptr;
  void (*multiply)(const PairBlock&) = nullptr;

  int64_t strip_rows() const { return uses_tiles ? kStripRows : kVectorStripRows; }
};

/// The best that this CPU has, or null.
const PairKernels* pair_kernels();

/// It only packs and widens.
const PanelFormat& pair_format();

/// A weight in another format of the same width is converted a block at a time.
void convolve_in_pairs(const NarrowConvolution& convolution, const PairKernels& kernels);

}  // namespace rush::cpu
