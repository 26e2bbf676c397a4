#include "backends/cpu/int8/level_kernels.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/int8/level_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/gemm/activate-inl.h"
#include "backends/cpu/target.h"
#include "backends/cpu/vector_memory-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::int8::HWY_NAMESPACE {
namespace {

using namespace rush::cpu::HWY_NAMESPACE;
using math_detail::kRounder;

using FloatTag = hn::ScalableTag<float>;
using Floats = hn::Vec<FloatTag>;
using ByteTag = hn::Rebind<uint8_t, FloatTag>;
constexpr int64_t kLanes = hn::MaxLanes(FloatTag());

// `count` may exceed a vector.
template <class D>
HWY_INLINE hn::Vec<D> load_up_to(D d, const hn::TFromD<D>* source, int64_t count) {
  return count >= kLanes ? hn::LoadU(d, source) : load_partial(d, source, count);
}

HWY_INLINE Range range_of(const Matrix<const float>& values) {
  const FloatTag d;
  // Two of each hide the instructions' latency. Zero times a value is NaN unless that is finite.
  Floats low[2] = {hn::Zero(d), hn::Zero(d)};
  Floats high[2] = {hn::Zero(d), hn::Zero(d)};
  Floats poison[2] = {hn::Zero(d), hn::Zero(d)};
  const auto take = [&](int chain, Floats x) HWY_ATTR {
    low[chain] = hn::Min(low[chain], x);
    high[chain] = hn::Max(high[chain], x);
    poison[chain] = hn::MulAdd(x, hn::Zero(d), poison[chain]);
  };
  const int64_t count = values.columns;
  for (int64_t row = 0; row < values.rows; ++row) {
    const float* const x = values.data + row * values.row_stride;
    int64_t i = 0;
    for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
      take(0, hn::LoadU(d, x + i));
      take(1, hn::LoadU(d, x + i + kLanes));
    }
    for (; i < count; i += kLanes) take(0, load_up_to(d, x + i, count - i));
  }
  if (!hn::AllFalse(d, hn::IsNaN(hn::Add(poison[0], poison[1])))) return {NAN, NAN};
  return {hn::GetLane(hn::MinOfLanes(d, hn::Min(low[0], low[1]))),
          hn::GetLane(hn::MaxOfLanes(d, hn::Max(high[0], high[1])))};
}

Range range(const Matrix<const float>& values) { return range_of(values); }

float largest_lane_sum(const float* weights, int64_t count, int lane_quads) {
  const hn::FixedTag<float, 4> d;
  auto largest = hn::Zero(d);
  const auto take_lanes = [&](const float* quads) HWY_ATTR {
    auto above = hn::Zero(d);
    auto below = hn::Zero(d);
    for (int quad = 0; quad < lane_quads; ++quad) {
      const auto x = hn::LoadU(d, quads + 4 * quad);
      above = hn::Add(above, hn::Max(x, hn::Zero(d)));
      below = hn::Sub(below, hn::Min(x, hn::Zero(d)));
    }
    largest = hn::Max(largest, hn::Max(hn::Add(above, hn::Shuffle2301(above)),
                                       hn::Add(below, hn::Shuffle2301(below))));
  };
  int64_t k = 0;
  for (; k + 4 * lane_quads <= count; k += 4 * lane_quads) take_lanes(weights + k);
  float rest[kStretchDepth] = {};
  std::copy(weights + k, weights + count, rest);
  take_lanes(rest);
  return hn::GetLane(hn::MaxOfLanes(d, largest));
}

// Replaces each two lanes that are `kDistance` apart, and then further, by their sum and
// difference.
template <int kDistance = 1>
HWY_INLINE Floats butterflies(Floats x) {
  if constexpr (kDistance < kLanes) {
    const FloatTag d;
    const hn::RebindToSigned<FloatTag> di;
    const auto lanes = hn::Iota(di, 0);
    const auto distance = hn::Set(di, kDistance);
    const Floats others = hn::TableLookupLanes(x, hn::IndicesFromVec(d, hn::Xor(lanes, distance)));
    const auto is_second = hn::RebindMask(d, hn::TestBit(lanes, distance));
    const Floats signs = hn::IfThenElse(is_second, hn::Set(d, -1.0F), hn::Set(d, 1.0F));
    return butterflies<2 * kDistance>(hn::MulAdd(x, signs, others));
  }
  return x;
}

HWY_FLATTEN void rotate(const Matrix<const float>& values, float* out) {
  constexpr int kVectors = kRotationSize / kLanes;
  // With this scale no sum can overflow. What is past the last block shrinks as the blocks do.
  constexpr float kScale = 1.0F / kRotationSize;
  constexpr float kRootOfScale = 0.125F;
  static_assert(kRootOfScale * kRootOfScale == kScale);
  const FloatTag d;
  const int64_t count = values.columns;
  for (int64_t row = 0; row < values.rows; ++row, out += count) {
    const float* const from = values.at(row, 0);
    int64_t i = 0;
    for (; i + kRotationSize <= count; i += kRotationSize) {
      Floats x[kVectors];
      for (int v = 0; v < kVectors; ++v) {
        x[v] = butterflies(hn::Mul(hn::LoadU(d, from + i + v * kLanes), hn::Set(d, kScale)));
      }
#pragma GCC unroll 4
      for (int distance = 1; distance < kVectors; distance *= 2) {
#pragma GCC unroll 16
        for (int v = 0; v < kVectors; ++v) {
          if ((v & distance) != 0) continue;
          const Floats sum = hn::Add(x[v], x[v + distance]);
          x[v + distance] = hn::Sub(x[v], x[v + distance]);
          x[v] = sum;
        }
      }
      for (int v = 0; v < kVectors; ++v) hn::StoreU(x[v], d, out + i + v * kLanes);
    }
    for (; i < count; ++i) out[i] = from[i] * kRootOfScale;
  }
}

// Stores the lowest byte of each lane that `round` gives.
template <class Round>
HWY_INLINE void round_row(const float* values, int64_t count, uint8_t* out, const Round& round) {
  const FloatTag d;
  const auto bytes = [&](Floats x) HWY_ATTR {
    return hn::TruncateTo(ByteTag(), hn::BitCast(hn::RebindToUnsigned<FloatTag>(), round(x)));
  };
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    hn::StoreU(bytes(hn::LoadU(d, values + i)), ByteTag(), out + i);
  }
  if (i < count) {
    store_partial(bytes(load_partial(d, values + i, count - i)), ByteTag(), out + i, count - i);
  }
}

// Adding `kRounder` leaves the nearest integer in the lowest bits.
void quantize(const Matrix<const float>& values, const Levels& levels, const Rows<uint8_t>& out) {
  const FloatTag d;
  const hn::RebindToSigned<FloatTag> di;
  const Floats inverse = hn::Set(d, levels.inverse);
  const Floats least = hn::Set(d, static_cast<float>(levels.min - levels.zero_point));
  const Floats most = hn::Set(d, static_cast<float>(levels.max - levels.zero_point));
  const auto zero_point = hn::Set(di, levels.zero_point);
  const auto round = [&](Floats x) HWY_ATTR {
    const Floats steps = at_most(at_least(hn::Mul(x, inverse), least), most);
    return hn::Add(hn::BitCast(di, hn::Add(steps, hn::Set(d, kRounder))), zero_point);
  };
  for (int64_t row = 0; row < values.rows; ++row) {
    round_row(values.at(row, 0), values.columns, out.data + row * out.stride, round);
  }
}

void quantize_rows(const Matrix<const float>& values, const LevelRows& out) {
  // Each stage of a short row is one long chain, so those of several rows run side by side.
  constexpr int64_t kMostRows = 8;
  const FloatTag d;
  const int64_t together =
      std::clamp<int64_t>(kValuesInFirstCache / (values.columns + 1), 1, kMostRows);
  for (int64_t first = 0; first < values.rows; first += together) {
    const int64_t count = std::min(together, values.rows - first);
    Range ranges[kMostRows];
    float inverses[kMostRows];
    for (int64_t i = 0; i < count; ++i) {
      ranges[i] = range_of({values.at(first + i, 0), 1, values.columns});
    }
    for (int64_t i = 0; i < count; ++i) {
      const Levels levels = levels_for(ranges[i]);
      inverses[i] = levels.inverse;
      out.scales[first + i] = levels.scale;
      out.zero_points[first + i] = static_cast<float>(levels.zero_point);
    }
    for (int64_t i = 0; i < count; ++i) {
      const Floats inverse = hn::Set(d, inverses[i]);
      const Floats offset = hn::Set(d, kRounder + out.zero_points[first + i]);
      round_row(values.at(first + i, 0), values.columns, out.from(first + i).levels,
                [&](Floats x) HWY_ATTR { return hn::MulAdd(x, inverse, offset); });
    }
  }
}

void dequantize(const Matrix<const uint8_t>& stored, const Levels& levels, const Rows<float>& out) {
  const FloatTag d;
  const hn::RebindToSigned<FloatTag> di;
  const int32_t shift = levels.min < 0 ? 128 : 0;
  const auto sign = hn::Set(di, shift);
  const auto zero_point = hn::Set(di, levels.zero_point + shift);
  const Floats scale = hn::Set(d, levels.scale);
  for (int64_t row = 0; row < stored.rows; ++row) {
    const uint8_t* const from = stored.at(row, 0);
    float* const to = out.data + row * out.stride;
    for (int64_t i = 0, count = stored.columns; i < count; i += kLanes) {
      const auto level = hn::PromoteTo(di, load_up_to(ByteTag(), from + i, count - i));
      const Floats x = hn::Mul(hn::ConvertTo(d, hn::Sub(hn::Xor(level, sign), zero_point)), scale);
      if (count - i >= kLanes) {
        hn::StoreU(x, d, to + i);
      } else {
        store_partial(x, d, to + i, count - i);
      }
    }
  }
}

// `kVectors` vectors of columns from `first` on. Unless `kIsWhole`, that is one, and the tile may
// end in it.
template <int kVectors, bool kIsWhole, class Activate>
HWY_INLINE void finish_columns(const FinishTile& tile, int64_t first, const Activate activate) {
  const FloatTag d;
  const hn::RebindToSigned<FloatTag> di;
  const LevelRows left = tile.left;
  const Rows<const float> addend = tile.addend;
  const Matrix<float> out = tile.out;
  const int64_t count = kIsWhole ? kLanes : out.columns - first;
  Floats scales[kVectors], weight_sums[kVectors], biases[kVectors];
  for (int v = 0; v < kVectors; ++v) {
    const int64_t lane = first + v * kLanes;
    scales[v] = hn::Load(d, tile.panel->scales + lane);
    weight_sums[v] = hn::ConvertTo(d, hn::Load(di, tile.panel->sums + lane));
    biases[v] =
        tile.finish.bias != nullptr ? load_up_to(d, tile.finish.bias + lane, count) : hn::Zero(d);
  }
  const int32_t* sums = tile.sums + first;
  for (int64_t row = 0; row < out.rows; ++row, sums += kPanelColumns) {
    const Floats zero_point = hn::Set(d, left.zero_points[row]);
    const Floats scale = hn::Set(d, left.scales[row]);
    for (int v = 0; v < kVectors; ++v) {
      const int64_t lane = first + v * kLanes;
      Floats x = hn::ConvertTo(d, hn::Load(di, sums + v * kLanes));
      x = hn::MulAdd(hn::Mul(hn::NegMulAdd(zero_point, weight_sums[v], x), scales[v]), scale,
                     biases[v]);
      if (addend.data != nullptr) {
        x = hn::Add(x, load_up_to(d, addend.data + row * addend.stride + lane, count));
      }
      float* const to = out.data + row * out.row_stride + lane;
      if (count >= kLanes) {
        hn::StoreU(activate(x), d, to);
      } else {
        store_partial(activate(x), d, to, count);
      }
    }
  }
}

HWY_FLATTEN void finish(const FinishTile& tile) {
  with_activation(FloatTag(), tile.finish, [&](const auto& activate) HWY_ATTR {
    int64_t first = 0;
    for (; first + 2 * kLanes <= tile.out.columns; first += 2 * kLanes) {
      finish_columns<2, true>(tile, first, activate);
    }
    for (; first < tile.out.columns; first += kLanes)
      finish_columns<1, false>(tile, first, activate);
  });
}

}  // namespace

LevelKernels make_level_kernels() {
  return {range, largest_lane_sum, rotate, quantize, quantize_rows, dequantize, finish};
}

}  // namespace rush::cpu::int8::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu::int8 {

const LevelKernels& level_kernels() {
  static const LevelKernels table = RUSH_FOR_THIS_CPU(make_level_kernels)();
  return table;
}

}  // namespace rush::cpu::int8
#endif
