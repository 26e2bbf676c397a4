// The size of the register tile. It is compiled once per target.

#if defined(RUSH_BACKENDS_CPU_GEMM_TILE_SHAPE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSH_BACKENDS_CPU_GEMM_TILE_SHAPE_INL_H_
#undef RUSH_BACKENDS_CPU_GEMM_TILE_SHAPE_INL_H_
#else
#define RUSH_BACKENDS_CPU_GEMM_TILE_SHAPE_INL_H_
#endif

#include <hwy/highway.h>

namespace rush::cpu::HWY_NAMESPACE {

struct TileShape {
  int vectors;
  /// Steps along the depth for each cache line that is prefetched. One line in 24 cycles is about
  /// half of what a core can draw from memory, which leaves room for its ordinary loads.
  int steps_per_line;
};

#if HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3
// 6 x 2 sums, 2 vectors of the right operand and 1 of the left fill 15 of 16 registers.
inline constexpr TileShape kTileShape{.vectors = 2, .steps_per_line = 4};
#else
// 6 x 4 sums, 4 vectors of the right operand and 1 of the left fill 29 of 32 registers.
inline constexpr TileShape kTileShape{.vectors = 4, .steps_per_line = 2};
#endif

}  // namespace rush::cpu::HWY_NAMESPACE

#endif
