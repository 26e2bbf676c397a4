#include "backends/cpu/int8/sum_kernels.h"

#include "backends/cpu/extensions.h"
#include "backends/cpu/int8/amx_sums.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/int8/sum_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/int8/vector_sums-inl.h"
#include "backends/cpu/target.h"

#if HWY_ARCH_X86
HWY_BEFORE_NAMESPACE();
namespace rush::cpu::int8::HWY_NAMESPACE {
namespace {

// In assembly it needs no target of its own. AVX-VNNI's form differs only in its encoding.
struct Vpdpbusd {
#if HWY_TARGET <= HWY_AVX3
  static constexpr Extension kExtension = Extension::Avx512Vnni;
  static HWY_INLINE void add(Words& sum, Words left, Words weights) {
    asm volatile("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(left.raw), "v"(weights.raw));
  }
#elif HWY_TARGET == HWY_AVX2
  static constexpr Extension kExtension = Extension::AvxVnni;
  static HWY_INLINE void add(Words& sum, Words left, Words weights) {
    asm volatile("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(left.raw), "x"(weights.raw));
  }
#endif
};

}  // namespace

SumKernels vector_sum_kernels() {
#if HWY_TARGET <= HWY_AVX2
  if (has(Vpdpbusd::kExtension)) return {.general = vector_sum_kernel<Vnni<Vpdpbusd>>()};
#endif
  return {.general = vector_sum_kernel<Widening>(),
          .quad_headroom = vector_sum_kernel<WithHeadroom<Headroom::Quad>>(),
          .stretch_headroom = vector_sum_kernel<WithHeadroom<Headroom::Stretch>>()};
}

}  // namespace rush::cpu::int8::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace rush::cpu::int8 {
namespace {

void sum_portably(const SumTile& tile) {
  for (int64_t row = 0; row < tile.rows; ++row) {
    const uint8_t* left = tile.left + row * tile.left_stride;
    const int8_t* quad = tile.quads;
    int32_t sums[kPanelColumns] = {};
    for (int64_t k = 0; k < tile.depth; k += 4, left += 4, quad += kQuadBytes) {
      for (int64_t column = 0; column < kPanelColumns; ++column) {
        for (int i = 0; i < 4; ++i) sums[column] += left[i] * quad[4 * column + i];
      }
    }
    std::memcpy(tile.sums + row * kPanelColumns, sums, sizeof sums);
  }
}

SumKernels choose_kernels() {
#if HWY_ARCH_X86
  SumKernels kernels = RUSH_FOR_THIS_CPU(vector_sum_kernels)();
  if (has(Extension::AmxInt8)) {
    kernels.amx = amx_sum_kernel<AmxTiles>();
    kernels.depth_unit = kAmxDepth;
  }
  return kernels;
#else
  return {.general = portable_sum_kernel()};
#endif
}

}  // namespace

SumKernel portable_sum_kernel() {
  return {.run = sum_portably, .rows = kMaxTileRows, .rows_per_pass = 1};
}

const SumKernels& sum_kernels() {
  static const SumKernels chosen = choose_kernels();
  return chosen;
}

}  // namespace rush::cpu::int8
#endif
