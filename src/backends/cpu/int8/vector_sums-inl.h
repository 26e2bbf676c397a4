// The int8 micro-kernel for x86's vectors, over a policy that says how bytes are multiplied. It is
// compiled once per target.

#if defined(RUSH_BACKENDS_CPU_INT8_VECTOR_SUMS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSH_BACKENDS_CPU_INT8_VECTOR_SUMS_INL_H_
#undef RUSH_BACKENDS_CPU_INT8_VECTOR_SUMS_INL_H_
#else
#define RUSH_BACKENDS_CPU_INT8_VECTOR_SUMS_INL_H_
#endif

#include <hwy/highway.h>

#include <cstring>

#include "backends/cpu/int8/sum_kernels.h"

#if HWY_ARCH_X86
HWY_BEFORE_NAMESPACE();
namespace rush::cpu::int8::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Each lane holds a sum, two 16-bit numbers, or four bytes.
using WordTag = hn::ScalableTag<int32_t>;
using Words = hn::Vec<WordTag>;

inline constexpr int kWordLanes = hn::MaxLanes(WordTag());
inline constexpr int kTileVectors = 2;
inline constexpr bool kHas32Registers = HWY_TARGET <= HWY_AVX3;

// The instructions are volatile assembly, or GCC would reorder the sums and run out of registers.
#if HWY_TARGET <= HWY_AVX2
#define RUSH_INSTRUCTION(name, a, b) \
  asm volatile("v" name " %2, %1, %0" : "=v"((a).raw) : "v"((a).raw), "vm"((b).raw))
#else
#define RUSH_INSTRUCTION(name, a, b) asm volatile(name " %1, %0" : "+x"((a).raw) : "x"((b).raw))
#endif

// Unsigned times signed bytes, with each two products added in 16 bits. That may saturate.
HWY_INLINE Words multiply_bytes(Words a, Words b) {
  RUSH_INSTRUCTION("pmaddubsw", a, b);
  return a;
}
// Signed 16-bit numbers, with each two products added in 32 bits.
HWY_INLINE Words multiply_halves(Words a, Words b) {
  RUSH_INSTRUCTION("pmaddwd", a, b);
  return a;
}
HWY_INLINE void add_halves(Words& sum, Words b) { RUSH_INSTRUCTION("paddw", sum, b); }
HWY_INLINE void add_words(Words& sum, Words b) { RUSH_INSTRUCTION("paddd", sum, b); }

#undef RUSH_INSTRUCTION

// A policy prepares four bytes of a row and a vector of weights, and adds their products to a `Sum`
// for each quad of a stretch in turn. `kRows` rows of those fill the registers.

struct PlainOperands {
  static HWY_INLINE Words left(Words bytes) { return bytes; }
  static HWY_INLINE Words weights(Words bytes) { return bytes; }
};

// A vector of bytes takes 2 instructions, and one more for each time that its lanes are widened.
template <Headroom kHeadroom>
struct WithHeadroom : PlainOperands {
  static constexpr int kLaneQuads = static_cast<int>(kHeadroom);
  static constexpr int kRows = kHas32Registers ? 6 : 3;
  struct Sum {
    Words total;
    Words halves;
  };

  static HWY_INLINE void add(Sum& sum, Words left, Words weights, int quad) {
    if (quad % kLaneQuads == 0) {
      sum.halves = multiply_bytes(left, weights);
    } else {
      add_halves(sum.halves, multiply_bytes(left, weights));
    }
    if (quad % kLaneQuads == kLaneQuads - 1) {
      add_words(sum.total, multiply_halves(sum.halves, hn::Set(WordTag(), 0x00010001)));
    }
  }
};

// For any weights: both sides are widened to 16 bits.
struct Widening {
  static constexpr int kRows = kHas32Registers ? 8 : 4;
  struct Sum {
    Words total;
  };
  struct Halves {
    Words even;
    Words odd;
  };

  static HWY_INLINE Halves left(Words bytes) {
    const hn::Repartition<uint16_t, WordTag> d;
    return {hn::And(bytes, hn::Set(WordTag(), 0x00FF00FF)),
            hn::BitCast(WordTag(), hn::ShiftRight<8>(hn::BitCast(d, bytes)))};
  }
  static HWY_INLINE Halves weights(Words bytes) {
    const auto halves = hn::BitCast(hn::Repartition<int16_t, WordTag>(), bytes);
    return {hn::BitCast(WordTag(), hn::ShiftRight<8>(hn::ShiftLeft<8>(halves))),
            hn::BitCast(WordTag(), hn::ShiftRight<8>(halves))};
  }
  static HWY_INLINE void add(Sum& sum, const Halves& left, const Halves& weights, int /*quad*/) {
    add_words(sum.total, multiply_halves(left.even, weights.even));
    add_words(sum.total, multiply_halves(left.odd, weights.odd));
  }
};

// `Instruction::add` is VPDPBUSD, or a test's model of it.
template <class Instruction>
struct Vnni : PlainOperands {
  static constexpr int kRows = kHas32Registers ? 8 : 6;
  struct Sum {
    Words total;
  };

  static HWY_INLINE void add(Sum& sum, Words left, Words weights, int /*quad*/) {
    Instruction::add(sum.total, left, weights);
  }
};

// `kRows` rows from `first_row`, by `kTileVectors` vectors of columns from `column`.
template <class Policy, int kRows>
HWY_INLINE void sum_in_registers(const SumTile& tile, int64_t first_row, int64_t column,
                                 Prefetches& prefetches) {
  const WordTag d;
  typename Policy::Sum sums[kRows][kTileVectors];
  const uint8_t* left[kRows];
#pragma GCC unroll 8
  for (int row = 0; row < kRows; ++row) {
    left[row] = tile.left + (first_row + row) * tile.left_stride;
    sums[row][0].total = sums[row][1].total = hn::Zero(d);
  }
  const int32_t* quads = reinterpret_cast<const int32_t*>(tile.quads) + column;
#pragma GCC unroll 1
  for (int64_t k = 0, depth = tile.depth; k < depth; k += kStretchDepth) {
    // Hidden, or each row would get a pointer of its own to advance.
    asm("" : "+r"(k));
    prefetches.issue();
#pragma GCC unroll 8
    for (int quad = 0; quad < kStretchQuads; ++quad, quads += kPanelColumns) {
      const auto first = Policy::weights(hn::Load(d, quads));
      const auto second = Policy::weights(hn::Load(d, quads + kWordLanes));
#pragma GCC unroll 8
      for (int row = 0; row < kRows; ++row) {
        int32_t bytes = 0;
        std::memcpy(&bytes, left[row] + k + 4 * quad, sizeof bytes);
        const auto factors = Policy::left(hn::Set(d, bytes));
        Policy::add(sums[row][0], factors, first, quad);
        Policy::add(sums[row][1], factors, second, quad);
      }
    }
  }
  int32_t* const out = tile.sums + first_row * kPanelColumns + column;
#pragma GCC unroll 8
  for (int row = 0; row < kRows; ++row) {
    hn::Store(sums[row][0].total, d, out + row * kPanelColumns);
    hn::Store(sums[row][1].total, d, out + row * kPanelColumns + kWordLanes);
  }
}

// Takes `kRows` rows at a time, and then half as many, down to one.
template <class Policy, int kRows>
HWY_INLINE void sum_rows_from(const SumTile& tile, int64_t row, Prefetches& prefetches) {
#pragma GCC unroll 1
  for (; row + kRows <= tile.rows; row += kRows) {
#pragma GCC unroll 1
    for (int64_t column = 0; column < kPanelColumns; column += kTileVectors * kWordLanes) {
      sum_in_registers<Policy, kRows>(tile, row, column, prefetches);
    }
  }
  if constexpr (kRows > 1) sum_rows_from<Policy, kRows / 2>(tile, row, prefetches);
}

template <class Policy>
HWY_FLATTEN void sum_on_vectors(const SumTile& tile) {
  Prefetches prefetches = tile.prefetches;
  sum_rows_from<Policy, Policy::kRows>(tile, 0, prefetches);
}

template <class Policy>
SumKernel vector_sum_kernel() {
  // At a small depth, a single pass would not repay the work around a tile.
  constexpr int kRows = 24;
  static_assert(kRows <= kMaxTileRows && kRows % Policy::kRows == 0);
  constexpr int kColumnPasses = kPanelColumns / (kTileVectors * kWordLanes);
  return {.run = sum_on_vectors<Policy>,
          .rows = kRows,
          .rows_per_pass = Policy::kRows,
          .depth_per_prefetch = kStretchDepth / kColumnPasses};
}

}  // namespace rush::cpu::int8::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
