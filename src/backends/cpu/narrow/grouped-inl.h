// The grouped formats' layout, and their product over a policy of instructions. It is compiled
// once per target.
//
// A weight is (level - zero) * step * factor. The factor is its column's. A group has a 16-bit
// code for each column, and then the levels of one vector of columns after the other.

#if defined(RUSH_BACKENDS_CPU_NARROW_GROUPED_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSH_BACKENDS_CPU_NARROW_GROUPED_INL_H_
#undef RUSH_BACKENDS_CPU_NARROW_GROUPED_INL_H_
#else
#define RUSH_BACKENDS_CPU_NARROW_GROUPED_INL_H_
#endif

#include <hwy/highway.h>

#include <cstring>

#include "backends/cpu/narrow/panel_shape-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE::narrow {

// The low bits of a code are the level that stands for 0. The others are the step, as a float from
// 2^-15 to just under 2 with 4 bits of exponent.
template <int kBits>
inline constexpr int kStepShift = 23 + 4 - (16 - kBits);
inline constexpr int32_t kLeastStepBits = (127 - 15) << 23;

inline constexpr int kCodeBytes = kWidth * sizeof(uint16_t);
template <int kBits>
inline constexpr int kGroupBytes = kCodeBytes + kWidth * kWeightGroup * kBits / 8;

struct Grid {
  Floats step;
  Floats zero;
};

template <int kBits>
HWY_INLINE Floats step_of(Words step_code) {
  const Words bits = hn::ShiftLeft<kStepShift<kBits>>(step_code);
  return hn::BitCast(kFloats, hn::Or(bits, hn::Set(kWords, kLeastStepBits)));
}

template <int kBits>
HWY_INLINE Grid grid_of(Words code) {
  return {step_of<kBits>(hn::ShiftRight<kBits>(code)),
          hn::ConvertTo(kFloats, hn::And(code, hn::Set(kWords, (1 << kBits) - 1)))};
}

template <int kBits>
HWY_INLINE Grid load_grid(const uint8_t* group, int vector) {
  const hn::Rebind<uint16_t, decltype(kWords)> d16;
  const auto* const codes = reinterpret_cast<const uint16_t*>(group) + vector * kLanes;
  return grid_of<kBits>(hn::PromoteTo(kWords, hn::LoadU(d16, codes)));
}

// A lane of a quad has four consecutive levels of its column, a byte each.
inline constexpr int kQuads = kWeightGroup / 4;
static_assert(kQuads == kHeldVectors);
using Quads = Words[kQuads];

HWY_INLINE Words masked(Words bytes, int mask) {
  return hn::And(bytes, hn::Set(kWords, mask * 0x01010101));
}

// A vector of columns takes `kBits` vectors. The first quads lie in their low bits, and the others
// fill what is left.
template <int kBits>
HWY_INLINE void store_levels(const Quads& quads, uint8_t* group, int vector) {
  auto* const words = reinterpret_cast<int32_t*>(group + kCodeBytes) + vector * kBits * kLanes;
  for (int i = 0; i < kBits; ++i) {
    Words stored = quads[i];
    if constexpr (kBits == 4) stored = hn::Or(stored, hn::ShiftLeft<4>(quads[i + 4]));
    if constexpr (kBits == 6) {
      const Words piece = masked(hn::ShiftRightSame(quads[6 + i / 3], i % 3 * 2), 0x03);
      stored = hn::Or(stored, hn::ShiftLeft<6>(piece));
    }
    hn::StoreU(stored, kWords, words + i * kLanes);
  }
}

template <int kBits>
HWY_INLINE void load_levels(const uint8_t* group, int vector, Quads& quads) {
  const auto* const words =
      reinterpret_cast<const int32_t*>(group + kCodeBytes) + vector * kBits * kLanes;
  Words stored[kBits];
#pragma GCC unroll 8
  for (int i = 0; i < kBits; ++i) {
    stored[i] = hn::LoadU(kWords, words + i * kLanes);
    quads[i] = kBits == 8 ? stored[i] : masked(stored[i], (1 << kBits) % 256 - 1);
    if constexpr (kBits == 4) quads[i + 4] = masked(hn::ShiftRight<4>(stored[i]), 0x0F);
  }
  if constexpr (kBits == 6) {
#pragma GCC unroll 2
    for (int i = 0; i < 2; ++i) {
      const Words low = masked(hn::ShiftRight<6>(stored[3 * i]), 0x03);
      const Words middle = masked(hn::ShiftRight<4>(stored[3 * i + 1]), 0x0C);
      const Words high = masked(hn::ShiftRight<2>(stored[3 * i + 2]), 0x30);
      quads[6 + i] = hn::Or(hn::Or(low, middle), high);
    }
  }
}

// A group of the left operand: each value is about byte * step, with bytes from -127 to 127.
struct LeftGroup {
  int8_t bytes[kWeightGroup];
  float step;
  float byte_sum;
};

// A policy's `add` adds the four products of unsigned by signed bytes in each lane to a partial
// sum, which must stay within `kLimit`. `total` turns that into 32 bits.

// Two sums of 16 bits in each lane.
struct PairedDots {
  static constexpr int64_t kLimit = INT16_MAX;
  static constexpr hn::ScalableTag<int16_t> kPairs{};

  static HWY_INLINE Words add(Words sum, Words levels, Words bytes) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    const hn::Vec<decltype(kPairs)> pairs{_mm512_maddubs_epi16(levels.raw, bytes.raw)};
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
    const hn::Vec<decltype(kPairs)> pairs{_mm256_maddubs_epi16(levels.raw, bytes.raw)};
#else
    const auto left = hn::BitCast(kPairs, bytes);
    const auto right = hn::BitCast(kPairs, levels);
    const auto even =
        hn::Mul(hn::ShiftRight<8>(hn::ShiftLeft<8>(left)), hn::And(right, hn::Set(kPairs, 0xFF)));
    const auto pairs = hn::Add(even, hn::Mul(hn::ShiftRight<8>(left), hn::ShiftRight<8>(right)));
#endif
    return hn::BitCast(kWords, hn::Add(hn::BitCast(kPairs, sum), pairs));
  }

  static HWY_INLINE Words total(Words sum) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    return Words{_mm512_madd_epi16(sum.raw, _mm512_set1_epi16(1))};
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
    return Words{_mm256_madd_epi16(sum.raw, _mm256_set1_epi16(1))};
#else
    return hn::Add(hn::ShiftRight<16>(hn::ShiftLeft<16>(sum)), hn::ShiftRight<16>(sum));
#endif
  }
};

// How many quads of levels of `kBits` a partial sum takes. It may be none.
template <class Dots, int kBits>
inline constexpr int kRun = HWY_MIN(Dots::kLimit / (2 * 127 * ((1 << kBits) - 1)), kQuads);

// Adds one group's products to the sums of every row.
template <class Dots, int kBits>
HWY_INLINE void add_group(const Quads (&levels)[kVectors], const Grid (&grids)[kVectors],
                          const LeftGroup* left, int64_t rows, float* sums) {
  for (const LeftGroup* const end = left + rows; left != end; ++left) {
    // Braces would leave NEON's vectors as they are.
    Words partial[kVectors];
    Words totals[kVectors];
    for (int v = 0; v < kVectors; ++v) partial[v] = totals[v] = hn::Zero(kWords);
#pragma GCC unroll 8
    for (int quad = 0; quad < kQuads; ++quad) {
      int32_t word = 0;
      std::memcpy(&word, left->bytes + quad * 4, 4);
      const Words bytes = hn::Set(kWords, word);
#pragma GCC unroll 2
      for (int v = 0; v < kVectors; ++v) {
        partial[v] = Dots::add(partial[v], levels[v][quad], bytes);
        if ((quad + 1) % kRun<Dots, kBits> == 0) {
          totals[v] = hn::Add(totals[v], Dots::total(partial[v]));
          partial[v] = hn::Zero(kWords);
        }
      }
    }
    const Floats step = hn::Set(kFloats, left->step);
    const Floats byte_sum = hn::Set(kFloats, left->byte_sum);
#pragma GCC unroll 2
    for (int v = 0; v < kVectors; ++v, sums += kLanes) {
      // Both terms have under 24 bits, so their difference is exact.
      const Floats dot = hn::NegMulAdd(grids[v].zero, byte_sum, hn::ConvertTo(kFloats, totals[v]));
      const Floats sum = hn::MulAdd(dot, hn::Mul(grids[v].step, step), hn::Load(kFloats, sums));
      hn::Store(sum, kFloats, sums);
    }
  }
}

// For a policy in which products of whole bytes would overflow: as two groups of 4 bits.
template <class Dots>
HWY_INLINE void add_group_by_nibbles(const uint8_t* group, const LeftGroup* left, int64_t rows,
                                     float* sums) {
#pragma GCC unroll 2
  for (int shift = 0; shift <= 4; shift += 4) {
    Quads levels[kVectors];
    Grid grids[kVectors];
#pragma GCC unroll 2
    for (int v = 0; v < kVectors; ++v) {
      load_levels<8>(group, v, levels[v]);
#pragma GCC unroll 8
      for (Words& quad : levels[v]) {
        quad = masked(shift == 0 ? quad : hn::ShiftRight<4>(quad), 0x0F);
      }
      const Grid whole = load_grid<8>(group, v);
      grids[v] = shift == 0 ? Grid{whole.step, hn::Zero(kFloats)}
                            : Grid{hn::Mul(whole.step, hn::Set(kFloats, 16.0f)),
                                   hn::Mul(whole.zero, hn::Set(kFloats, 1.0f / 16))};
    }
    add_group<Dots, 4>(levels, grids, left, rows, sums);
  }
}

template <class Dots, int kBits>
HWY_FLATTEN void multiply_grouped(const PanelProduct& product) {
  const auto add = [all_rows = product.rows, distance = product.fetch_distance()](
                       const uint8_t* group, const uint8_t* values, float* sums) HWY_ATTR {
    const auto* const left = reinterpret_cast<const LeftGroup*>(values);
    // A row of remainders comes last, and is mostly zero.
    const int64_t rows = kBits == 8 && left[all_rows - 1].step == 0 ? all_rows - 1 : all_rows;
    fetch_ahead(group, kGroupBytes<kBits>, distance);
    if constexpr (kRun<Dots, kBits> == 0) {
      add_group_by_nibbles<Dots>(group, left, rows, sums);
    } else {
      Quads levels[kVectors];
      Grid grids[kVectors];
#pragma GCC unroll 2
      for (int v = 0; v < kVectors; ++v) {
        load_levels<kBits>(group, v, levels[v]);
        grids[v] = load_grid<kBits>(group, v);
      }
      add_group<Dots, kBits>(levels, grids, left, rows, sums);
    }
  };
  sum_over_groups<kGroupBytes<kBits>>(product, add);
}

}  // namespace rush::cpu::HWY_NAMESPACE::narrow
HWY_AFTER_NAMESPACE();

#endif
