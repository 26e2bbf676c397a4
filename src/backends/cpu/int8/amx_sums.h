#pragma once

// The int8 micro-kernel for AMX: two tiles of rows times the two halves of a panel.

#include "backends/cpu/amx_tiles.h"
#include "backends/cpu/int8/sum_kernels.h"

namespace rush::cpu::int8 {

inline constexpr int64_t kAmxDepth = kAmxRowBytes;

// Tiles 0 to 3 hold sums, 4 and 5 rows of the left operand, and 6 and 7 sixteen quads.
template <class Tiles, bool kHasLowerHalf>
void sum_on_tiles(const SumTile& tile) {
  constexpr int64_t kHalf = kPanelColumns / 2;
  constexpr int64_t kSumsStride = kPanelColumns * sizeof(int32_t);
  Tiles::template zero<0>();
  Tiles::template zero<1>();
  if constexpr (kHasLowerHalf) {
    Tiles::template zero<2>();
    Tiles::template zero<3>();
  }
  Prefetches prefetches = tile.prefetches;
  const uint8_t* const left = tile.left;
  const int64_t stride = tile.left_stride;
  const int8_t* quads = tile.quads;
  for (int64_t k = 0, depth = tile.depth; k < depth; k += kAmxDepth) {
    Tiles::template load<4>(left + k, stride);
    Tiles::template load<6>(quads, kQuadBytes);
    Tiles::template dot_u8_s8<0, 4, 6>();
    Tiles::template load<7>(quads + kAmxRowBytes, kQuadBytes);
    Tiles::template dot_u8_s8<1, 4, 7>();
    if constexpr (kHasLowerHalf) {
      Tiles::template load<5>(left + kAmxTileRows * stride + k, stride);
      Tiles::template dot_u8_s8<2, 5, 6>();
      Tiles::template dot_u8_s8<3, 5, 7>();
    }
    quads += kAmxDepth * kPanelColumns;
    prefetches.issue();
  }
  Tiles::template store<0>(tile.sums, kSumsStride);
  Tiles::template store<1>(tile.sums + kHalf, kSumsStride);
  if constexpr (kHasLowerHalf) {
    int32_t* const lower = tile.sums + kAmxTileRows * kPanelColumns;
    Tiles::template store<2>(lower, kSumsStride);
    Tiles::template store<3>(lower + kHalf, kSumsStride);
  }
}

template <class Tiles>
SumKernel amx_sum_kernel() {
  return {.run =
              [](const SumTile& tile) {
                if (tile.rows > kAmxTileRows) return sum_on_tiles<Tiles, true>(tile);
                sum_on_tiles<Tiles, false>(tile);
              },
          .rows = 2 * kAmxTileRows,
          .rows_per_pass = 2 * kAmxTileRows,
          .depth_per_prefetch = kAmxDepth,
          .enter = [] { Tiles::configure(AmxConfig::full()); },
          .leave = Tiles::release};
}

}  // namespace rush::cpu::int8
