// Weights in float16 or bfloat16 that are multiplied in float32. A group is its rows in order.

#include <limits>

#include "backends/cpu/narrow/panels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/narrow/halves.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/narrow/panel_shape-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE::narrow {
namespace {

constexpr int kGroupBytes = kWeightGroup * kWidth * 2;

// The power of two that columns are divided by. It keeps their largest finite weight within the
// range of T, and lifts it to 1 or more, well above float16's subnormal numbers.
template <class T>
HWY_INLINE Floats factor_for(const float* columns, int64_t depth) {
  Floats largest = hn::Set(kFloats, std::numeric_limits<float>::min());
  for (int64_t i = 0; i < depth; ++i) {
    const Floats weight = hn::LoadU(kFloats, columns + i * kWidth);
    largest = hn::Max(largest, hn::IfThenElseZero(hn::IsFinite(weight), hn::Abs(weight)));
  }
  const Floats power = hn::And(largest, hn::BitCast(kFloats, hn::Set(kWords, kInfinityBits)));
  const auto is_beyond = hn::Gt(largest, hn::Set(kFloats, std::numeric_limits<T>::max()));
  return hn::IfThenElse(is_beyond, hn::Mul(power, hn::Set(kFloats, 0x1p-14f)),
                        hn::Min(power, hn::Set(kFloats, 1)));
}

template <class T>
HWY_FLATTEN void pack(const float* source, int64_t groups, uint8_t* panel) {
  T* const weights = reinterpret_cast<T*>(panel + kHeaderBytes);
  for (int lane = 0; lane < kWidth; lane += kLanes) {
    const Floats factor = factor_for<T>(source + lane, groups * kWeightGroup);
    hn::StoreU(factor, kFloats, reinterpret_cast<float*>(panel) + lane);
    const Floats inverse = hn::Div(hn::Set(kFloats, 1), factor);
    for (int64_t i = lane; i < groups * kWeightGroup * kWidth; i += kWidth) {
      store_from_float(hn::Mul(hn::LoadU(kFloats, source + i), inverse), kFloats, weights + i);
    }
  }
}

template <class T>
HWY_FLATTEN void widen(const uint8_t* panel, Interval groups, float* out, int64_t stride) {
  const T* weights = reinterpret_cast<const T*>(panel + kHeaderBytes + groups.first * kGroupBytes);
  Floats factors[kVectors];
  for (int v = 0; v < kVectors; ++v) factors[v] = column_factors(panel, v);
  for (int64_t row = 0; row < groups.count * kWeightGroup; ++row, out += stride) {
    fetch_ahead(weights, kWidth * sizeof(T), kFetchDistance);
#pragma GCC unroll 2
    for (int v = 0; v < kVectors; ++v, weights += kLanes) {
      hn::StoreU(hn::Mul(load_as_float(kFloats, weights), factors[v]), kFloats, out + v * kLanes);
    }
  }
}

HWY_FLATTEN void copy_left(const float* row, int64_t depth, uint8_t* left, int64_t stride) {
  for (int64_t first = 0; first < depth; first += kWeightGroup, left += stride) {
    Floats values[kGroupVectors];
    load_group(row + first, depth - first, values);
    for (int i = 0; i < kGroupVectors; ++i) {
      hn::StoreU(values[i], kFloats, reinterpret_cast<float*>(left) + i * kLanes);
    }
  }
}

// The products are summed apart first, so that a single row does not wait for its last sum.
HWY_INLINE void add_steps(const Floats (&held)[kHeldVectors][kVectors], const float* left,
                          int64_t rows, float* sums) {
  const float* const end = left + rows * kWeightGroup;
  do {
    Floats partial[kVectors];
#pragma GCC unroll 8
    for (int step = 0; step < kHeldVectors; ++step) {
      const Floats value = hn::Set(kFloats, left[step]);
#pragma GCC unroll 2
      for (int v = 0; v < kVectors; ++v) {
        partial[v] =
            step == 0 ? hn::Mul(value, held[0][v]) : hn::MulAdd(value, held[step][v], partial[v]);
      }
    }
#pragma GCC unroll 2
    for (int v = 0; v < kVectors; ++v, sums += kLanes) {
      hn::Store(hn::Add(partial[v], hn::Load(kFloats, sums)), kFloats, sums);
    }
  } while ((left += kWeightGroup) != end);
}

template <class T>
HWY_FLATTEN void multiply(const PanelProduct& product) {
  const auto add = [rows = product.rows, distance = product.fetch_distance()](
                       const uint8_t* group, const uint8_t* values, float* sums) HWY_ATTR {
    const T* weights = reinterpret_cast<const T*>(group);
    const auto* const left = reinterpret_cast<const float*>(values);
#pragma GCC unroll 1
    for (int first = 0; first < kWeightGroup; first += kHeldVectors) {
      fetch_ahead(weights, kHeldVectors * kWidth * sizeof(T), distance);
      Floats held[kHeldVectors][kVectors];
#pragma GCC unroll 8
      for (auto& step : held) {
#pragma GCC unroll 2
        for (int v = 0; v < kVectors; ++v, weights += kLanes) {
          step[v] = load_as_float(kFloats, weights);
        }
      }
      add_steps(held, left + first, rows, sums);
    }
  };
  sum_over_groups<kGroupBytes>(product, add);
}

}  // namespace

template <class T>
PanelFormat half_format() {
  constexpr int64_t kRowsToRepayWidening = 32;
  return {.width = kWidth,
          .header_bytes = kHeaderBytes,
          .group_bytes = kGroupBytes,
          .pack = pack<T>,
          .widen = widen<T>,
          .left_group_bytes = kWeightGroup * sizeof(float),
          .prepare_left = copy_left,
          .multiply = multiply<T>,
          .most_rows = kRowsToRepayWidening};
}

}  // namespace rush::cpu::HWY_NAMESPACE::narrow
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

PanelFormat float16_format() { return RUSH_FOR_THIS_CPU(narrow::half_format<Half>)(); }
PanelFormat bfloat16_format() { return RUSH_FOR_THIS_CPU(narrow::half_format<BFloat16>)(); }

}  // namespace rush::cpu
#endif
