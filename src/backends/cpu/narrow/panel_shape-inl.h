// What the formats' kernels share. It is compiled once per target.

#if defined(RUSH_BACKENDS_CPU_NARROW_PANEL_SHAPE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSH_BACKENDS_CPU_NARROW_PANEL_SHAPE_INL_H_
#undef RUSH_BACKENDS_CPU_NARROW_PANEL_SHAPE_INL_H_
#else
#define RUSH_BACKENDS_CPU_NARROW_PANEL_SHAPE_INL_H_
#endif

#include <hwy/highway.h>

#include "backends/cpu/gemm/tile.h"
#include "backends/cpu/gemm/tile_shape-inl.h"
#include "backends/cpu/narrow/panels.h"
#include "backends/cpu/vector_memory-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE::narrow {

inline constexpr hn::ScalableTag<float> kFloats;
inline constexpr hn::ScalableTag<int32_t> kWords;
using Floats = hn::Vec<decltype(kFloats)>;
using Words = hn::Vec<decltype(kWords)>;

inline constexpr int kLanes = hn::MaxLanes(kFloats);
inline constexpr int kGroupVectors = kWeightGroup / kLanes;

// The kernels hold 8 vectors of weights for each vector of columns, in half of the registers, and
// pass all rows by them. So one loop serves any number of rows, and unpacks a weight once.
inline constexpr int kHeldVectors = 8;
inline constexpr int kVectors = kTileShape.vectors / 2;
static_assert(kTileShape.vectors % kVectors == 0, "panels must add up to a float32 one");
inline constexpr int kWidth = kVectors * kLanes;

// The header is a factor for each column.
inline constexpr int kHeaderBytes = kWidth * sizeof(float);

HWY_INLINE Floats column_factors(const uint8_t* panel, int vector) {
  return hn::LoadU(kFloats, reinterpret_cast<const float*>(panel) + vector * kLanes);
}

// Asks memory for what follows `count` bytes of a panel at a distance, in the next panel if need
// be.
HWY_INLINE void fetch_ahead(const void* bytes, int count, int64_t distance) {
#pragma GCC unroll 32
  for (int line = 0; line < count; line += kCacheLineBytes) {
    __builtin_prefetch(static_cast<const char*>(bytes) + distance + line);
  }
}

// Calls `add(group, left, sums)` for each group of each panel, and applies the columns' factors.
template <int kGroupBytes, class Add>
HWY_INLINE void sum_over_groups(const PanelProduct product, const Add& add) {
  const int64_t size = product.rows * kWidth;
  for (int64_t i = 0; i < product.count * size; i += kLanes) {
    hn::Store(hn::Zero(kFloats), kFloats, product.sums + i);
  }
  for (int64_t index = 0; index < product.groups; ++index) {
    const uint8_t* const first = product.panel + kHeaderBytes + index * kGroupBytes;
    const uint8_t* const left = product.left + index * product.left_stride;
#pragma GCC unroll 1
    for (int64_t i = 0; i < product.count; ++i) {
      add(first + i * product.panel_stride, left, product.sums + i * size);
    }
  }
  float* sum = product.sums;
  for (int64_t i = 0; i < product.count; ++i) {
    for (int64_t row = 0; row < product.rows; ++row) {
      for (int v = 0; v < kVectors; ++v, sum += kLanes) {
        const Floats factors = column_factors(product.panel + i * product.panel_stride, v);
        hn::Store(hn::Mul(hn::Load(kFloats, sum), factors), kFloats, sum);
      }
    }
  }
}

// The group of a row that starts at `values`, of which `count` or more are left.
HWY_INLINE void load_group(const float* values, int64_t count, Floats (&group)[kGroupVectors]) {
#pragma GCC unroll 8
  for (int i = 0; i < kGroupVectors; ++i) {
    const int64_t rest = count - i * kLanes;
    if (HWY_LIKELY(rest >= kLanes)) {
      group[i] = hn::LoadU(kFloats, values + i * kLanes);
    } else {
      group[i] = rest > 0 ? load_partial(kFloats, values + i * kLanes, rest) : hn::Zero(kFloats);
    }
  }
}

// As integers, magnitudes keep their order, and infinity and NaN come last.
inline constexpr int32_t kInfinityBits = 0x7F800000;
HWY_INLINE Words magnitude_bits(Floats x) { return hn::BitCast(kWords, hn::Abs(x)); }

}  // namespace rush::cpu::HWY_NAMESPACE::narrow
HWY_AFTER_NAMESPACE();

#endif
