// Rounds weights and inputs to the grouped formats, and picks the instructions that multiply them.

#include <bit>
#include <limits>

#include "backends/cpu/extensions.h"
#include "backends/cpu/narrow/panels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/narrow/grouped.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/narrow/grouped-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE::narrow {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

// One group of a vector of columns, divided by their factors.
using Weights = Floats[kWeightGroup];

HWY_INLINE Words clamped(Words x, int count) {
  return hn::Min(hn::Max(x, hn::Zero(kWords)), hn::Set(kWords, count - 1));
}

// Rounds to the nearest level. Adding 1.5 * 2^23 leaves no bits below the point.
template <int kBits>
HWY_INLINE Floats level_of(Floats place) {
  const Floats rounder = hn::Set(kFloats, 0x1.8p23f);
  const Floats inside =
      hn::Min(hn::Max(place, hn::Zero(kFloats)), hn::Set(kFloats, (1 << kBits) - 1));
  return hn::Sub(hn::Add(inside, rounder), rounder);
}

template <int kBits>
HWY_INLINE Floats squared_error(const Weights& weights, const Grid& grid) {
  const Floats inverse = hn::Div(hn::Set(kFloats, 1), grid.step);
  Floats sum = hn::Zero(kFloats);
#pragma GCC unroll 4
  for (const Floats weight : weights) {
    const Floats place = hn::MulAdd(weight, inverse, grid.zero);
    const Floats error = hn::Sub(place, level_of<kBits>(place));
    sum = hn::MulAdd(error, error, sum);
  }
  return hn::Mul(sum, hn::Mul(grid.step, grid.step));
}

// The codes of the steps that are tried, as offsets from the one that just spans a group. With few
// levels it may pay to clip the ends a little, or to leave room, as the zero point is a whole
// level. A finer zero point would lower the squared error, but move the smallest weights by up to
// half a step, and those meet a language model's largest inputs.
struct Search {
  int first;
  int stride;
  int count;
};
template <int kBits>
constexpr Search kSearch = kBits == 4   ? Search{-24, 8, 8}
                           : kBits == 6 ? Search{-1, 1, 4}
                                        : Search{0, 1, 2};

template <int kBits>
HWY_INLINE Words best_code(const Weights& weights) {
  constexpr float kTop = (1 << kBits) - 1;
  constexpr Search search = kSearch<kBits>;
  Floats low = hn::Zero(kFloats);
  Floats high = hn::Zero(kFloats);
  for (const Floats weight : weights) {
    low = hn::Min(low, weight);
    high = hn::Max(high, weight);
  }
  const Floats middle = hn::Mul(hn::Add(low, high), hn::Set(kFloats, 0.5f));
  const Floats span = hn::Mul(hn::Sub(high, low), hn::Set(kFloats, 1 / kTop));
  const Words spanning_step = hn::ShiftRight<kStepShift<kBits>>(hn::Add(
      hn::BitCast(kWords, span), hn::Set(kWords, (1 << kStepShift<kBits>) / 2 - kLeastStepBits)));

  Words best = hn::Zero(kWords);
  Floats least = hn::Set(kFloats, std::numeric_limits<float>::infinity());
#pragma GCC unroll 1
  for (int i = 0; i < search.count; ++i) {
    const Words offset = hn::Set(kWords, search.first + i * search.stride);
    const Words step = clamped(hn::Add(spanning_step, offset), 1 << (16 - kBits));
    const Floats zero = hn::Sub(hn::Set(kFloats, kTop / 2), hn::Div(middle, step_of<kBits>(step)));
    const Words code = hn::Or(hn::ShiftLeft<kBits>(step), hn::NearestInt(level_of<kBits>(zero)));
    const Floats error = squared_error<kBits>(weights, grid_of<kBits>(code));
    const auto is_better = hn::Lt(error, least);
    least = hn::IfThenElse(is_better, error, least);
    best = hn::IfThenElse(hn::RebindMask(kWords, is_better), code, best);
  }
  return best;
}

template <int kBits>
HWY_INLINE void pack_group(const Weights& weights, uint8_t* group, int vector) {
  const hn::Rebind<uint16_t, decltype(kWords)> d16;
  const Words code = best_code<kBits>(weights);
  hn::StoreU(hn::DemoteTo(d16, code), d16, reinterpret_cast<uint16_t*>(group) + vector * kLanes);
  const Grid grid = grid_of<kBits>(code);
  const Floats inverse = hn::Div(hn::Set(kFloats, 1), grid.step);
  Quads quads;
  for (int quad = 0; quad < kQuads; ++quad) {
    quads[quad] = hn::Zero(kWords);
    for (int i = 3; i >= 0; --i) {
      const Floats level = level_of<kBits>(hn::MulAdd(weights[quad * 4 + i], inverse, grid.zero));
      quads[quad] = hn::Or(hn::ShiftLeft<8>(quads[quad]), hn::NearestInt(level));
    }
  }
  store_levels<kBits>(quads, group, vector);
}

// A column's factor is the largest step that any of its groups could need. It is NaN if a weight
// is not finite, as no level stands for that.
template <int kBits>
HWY_FLATTEN void pack(const float* source, int64_t groups, uint8_t* panel) {
  for (int v = 0; v < kVectors; ++v, source += kLanes) {
    Words largest = hn::Zero(kWords);
    for (int64_t i = 0; i < groups * kWeightGroup; ++i) {
      largest = hn::Max(largest, magnitude_bits(hn::LoadU(kFloats, source + i * kWidth)));
    }
    const auto is_finite = hn::RebindMask(kFloats, hn::Lt(largest, hn::Set(kWords, kInfinityBits)));
    const Floats factor =
        hn::Mul(hn::BitCast(kFloats, largest), hn::Set(kFloats, 2.0f / ((1 << kBits) - 1)));
    const Floats inverse = hn::Div(
        hn::Set(kFloats, 1), hn::Max(factor, hn::Set(kFloats, std::numeric_limits<float>::min())));
    hn::StoreU(hn::IfThenElse(is_finite, factor, hn::Set(kFloats, kNan)), kFloats,
               reinterpret_cast<float*>(panel) + v * kLanes);

    for (int64_t group = 0; group < groups; ++group) {
      Weights weights;
      for (int i = 0; i < kWeightGroup; ++i) {
        const Floats weight = hn::LoadU(kFloats, source + (group * kWeightGroup + i) * kWidth);
        weights[i] = hn::IfThenElseZero(is_finite, hn::Mul(weight, inverse));
      }
      pack_group<kBits>(weights, panel + kHeaderBytes + group * kGroupBytes<kBits>, v);
    }
  }
}

template <int kBits>
HWY_FLATTEN void widen(const uint8_t* panel, Interval groups, float* out, int64_t stride) {
  for (int64_t index = groups.first; index < groups.end(); ++index, out += kWeightGroup * stride) {
    const uint8_t* const group = panel + kHeaderBytes + index * kGroupBytes<kBits>;
    fetch_ahead(group, kGroupBytes<kBits>, kFetchDistance);
#pragma GCC unroll 1
    for (int v = 0; v < kVectors; ++v) {
      const Grid grid = load_grid<kBits>(group, v);
      const Floats step = hn::Mul(grid.step, column_factors(panel, v));
      Quads quads;
      load_levels<kBits>(group, v, quads);
      float* row = out + v * kLanes;
#pragma GCC unroll 1
      for (Words quad : quads) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i, row += stride, quad = hn::ShiftRight<8>(quad)) {
          const Floats level = hn::ConvertTo(kFloats, hn::And(quad, hn::Set(kWords, 0xFF)));
          hn::StoreU(hn::Mul(hn::Sub(level, grid.zero), step), kFloats, row);
        }
      }
    }
  }
}

constexpr hn::Rebind<int8_t, decltype(kWords)> kBytes;

// A group that is not finite gets a step of NaN, which reaches all results of its row.
HWY_INLINE void round_group(const Floats (&values)[kGroupVectors], LeftGroup& group) {
  // Below this, 127 / largest could overflow.
  constexpr float kNegligible = 0x1p-120f;
  Words magnitudes = hn::Zero(kWords);
  for (const Floats value : values) magnitudes = hn::Max(magnitudes, magnitude_bits(value));
  const int32_t bits = hn::GetLane(hn::MaxOfLanes(kWords, magnitudes));
  const auto largest = std::bit_cast<float>(bits);
  const bool counts = largest > kNegligible;
  const Floats inverse = hn::Set(kFloats, counts ? 127 / largest : 0);

  Words sum = hn::Zero(kWords);
  for (int i = 0; i < kGroupVectors; ++i) {
    const Words bytes = hn::NearestInt(hn::Mul(values[i], inverse));
    hn::StoreU(hn::DemoteTo(kBytes, bytes), kBytes, group.bytes + i * kLanes);
    sum = hn::Add(sum, bytes);
  }
  group.step = bits >= kInfinityBits ? kNan : counts ? largest * (1.0f / 127) : 0;
  group.byte_sum = static_cast<float>(hn::GetLane(hn::SumOfLanes(kWords, sum)));
}

HWY_FLATTEN void round_left(const float* row, int64_t depth, uint8_t* left, int64_t stride) {
  for (int64_t first = 0; first < depth; first += kWeightGroup, left += stride) {
    Floats values[kGroupVectors];
    load_group(row + first, depth - first, values);
    round_group(values, *reinterpret_cast<LeftGroup*>(left));
  }
}

// A language model has a few inputs that dwarf the rest, and their groups make most of the error.
// Only those get a remainder, so that a product stays bound by memory.
HWY_FLATTEN void round_remainder(const float* row, int64_t depth, uint8_t* left, int64_t stride) {
  const int64_t groups = divide_up(depth, kWeightGroup);
  const auto rows_of = [&](int64_t group) {
    return reinterpret_cast<LeftGroup*>(left + group * stride);
  };
  float total = 0;
  for (int64_t group = 0; group < groups; ++group) total += rows_of(group)->step;
  const float coarse = 2 * total / static_cast<float>(groups);
  for (int64_t group = 0; group < groups; ++group) {
    const LeftGroup& rounded = rows_of(group)[0];
    LeftGroup& remainder = rows_of(group)[1];
    remainder = {};
    if (!(rounded.step > coarse)) continue;
    Floats values[kGroupVectors];
    load_group(row + group * kWeightGroup, depth - group * kWeightGroup, values);
    for (int i = 0; i < kGroupVectors; ++i) {
      const Words bytes = hn::PromoteTo(kWords, hn::LoadU(kBytes, rounded.bytes + i * kLanes));
      values[i] =
          hn::NegMulAdd(hn::ConvertTo(kFloats, bytes), hn::Set(kFloats, rounded.step), values[i]);
    }
    round_group(values, remainder);
  }
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
// Assembly, because the compiler would want a target of its own for the intrinsic.
struct VnniDots {
  static constexpr int64_t kLimit = INT32_MAX;
  static constexpr Extension kExtension =
      HWY_TARGET == HWY_AVX2 ? Extension::AvxVnni : Extension::Avx512Vnni;

  static HWY_INLINE Words add(Words sum, Words levels, Words bytes) {
#if HWY_TARGET == HWY_AVX2
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(levels.raw), "x"(bytes.raw));
#else
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(levels.raw), "v"(bytes.raw));
#endif
    return sum;
  }
  static HWY_INLINE Words total(Words sum) { return sum; }
};
#endif

template <class Dots, int kBits>
PanelFormat format_with() {
  // By nibbles, a group takes 40 instructions for a row, against 32 in float32.
  constexpr int64_t kRowsToRepayWidening = 32;
  return {.width = kWidth,
          .header_bytes = kHeaderBytes,
          .group_bytes = kGroupBytes<kBits>,
          .pack = pack<kBits>,
          .widen = widen<kBits>,
          .left_group_bytes = sizeof(LeftGroup),
          .prepare_left = round_left,
          // With fewer bits, the weights' own error hides that of the input.
          .prepare_remainder = kBits == 8 ? round_remainder : nullptr,
          .multiply = multiply_grouped<Dots, kBits>,
          .most_rows = kRun<Dots, kBits> == 0 ? kRowsToRepayWidening : INT64_MAX,
          .allows_bfloat16 = true};
}

template <int kBits>
PanelFormat format_of() {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  if (has(VnniDots::kExtension)) return format_with<VnniDots, kBits>();
#endif
  return format_with<PairedDots, kBits>();
}

}  // namespace

PanelFormat format_for_bits(int bits) {
  return bits == 4 ? format_of<4>() : bits == 6 ? format_of<6>() : format_of<8>();
}

}  // namespace rush::cpu::HWY_NAMESPACE::narrow
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

PanelFormat grouped_format(int bits) { return RUSH_FOR_THIS_CPU(narrow::format_for_bits)(bits); }

}  // namespace rush::cpu
#endif
