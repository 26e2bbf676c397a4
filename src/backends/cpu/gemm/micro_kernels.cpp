#include "backends/cpu/gemm/micro_kernels.h"

#include <algorithm>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/gemm/micro_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/gemm/activate-inl.h"
#include "backends/cpu/gemm/register_hints-inl.h"
#include "backends/cpu/gemm/tile_shape-inl.h"
#include "backends/cpu/target.h"
#include "backends/cpu/vector_memory-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

template <class T>
constexpr int kLanes = hn::MaxLanes(hn::ScalableTag<T>());
template <class T>
constexpr int kPanelWidth = kTileShape.vectors * kLanes<T>;
template <class T>
constexpr int kLineElements = kCacheLineBytes / sizeof(T);

constexpr int kPanelLines = divide_up(kPanelWidth<float>, kLineElements<float>);
constexpr int kStepsPerPrefetch = kPanelLines * kTileShape.steps_per_line;
// The right operand comes from L2. This many bytes ahead cover that cache's latency.
constexpr int kRightLookahead = 1024;
// With as few as three tiles, this many extra lines for each listed one cover the next panel.
constexpr int kStreamLines = 3;

// The sums of a tile. Every loop over them is unrolled, so they live in registers.
template <class T, int kRows, int kVectors>
struct Sums {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;

  V at[kRows][kVectors];

  template <class Body>
  HWY_INLINE void for_each(const Body& body) {
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) body(at[row][v], row, v * kLanes<T>);
    }
  }

  HWY_INLINE Sums() {
    for_each([](V& sum, int, int) HWY_ATTR { sum = hn::Zero(D()); });
  }

  HWY_INLINE void add_outer_product(const T* const (&left)[kRows], int64_t step, const T* right) {
    V factors[kVectors];
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) factors[v] = hn::LoadU(D(), right + v * kLanes<T>);
    constexpr int kLines = divide_up(kVectors * kLanes<T>, kLineElements<T>);
    constexpr int kTurns = std::max(kRows, kLines);
#pragma GCC unroll 8
    for (int row = 0; row < kTurns; ++row) {
      if (row < kRows) {
        const V element = hn::Set(D(), left[row][step]);
#pragma GCC unroll 8
        for (int v = 0; v < kVectors; ++v)
          at[row][v] = add_product(at[row][v], element, factors[v]);
      }
      if (row < kLines) fetch_to_l1(right + row * kLineElements<T> + kRightLookahead / sizeof(T));
    }
  }

  // All loads come before the first store, because repeated rows may be their own addend.
  HWY_INLINE void store(const MicroTile<T>& tile) {
    const D d;
    if (T* const sums = tile.sums) {
      return for_each([&](V& sum, int row, int lane)
                          HWY_ATTR { hn::Store(sum, d, sums + row * kPanelWidth<T> + lane); });
    }
    const Finish<T>& finish = tile.finish;
    const int64_t column = tile.column;
    if (finish.scale != 1) {
      const V scale = hn::Set(d, finish.scale);
      for_each([&](V& sum, int, int) HWY_ATTR { sum = hn::Mul(sum, scale); });
    }
    if (finish.bias != nullptr) {
      const T* const bias = finish.bias + column;
      for_each([&](V& sum, int, int lane)
                   HWY_ATTR { sum = hn::Add(sum, hn::LoadU(d, bias + lane)); });
    }
    if (tile.addend[0] != nullptr) {
      const V scale = hn::Set(d, finish.addend_scale);
      for_each([&](V& sum, int row, int lane) HWY_ATTR {
        sum = hn::MulAdd(scale, hn::LoadU(d, tile.addend[row] + column + lane), sum);
      });
    }
    if (finish.activation != Activation::None) {
      const Bounds<D> bounds(d, finish);
      for_each([&](V& sum, int, int) HWY_ATTR { sum = bounds(sum); });
    }
    T* out = nullptr;
    for_each([&](V& sum, int row, int lane) HWY_ATTR {
      if (lane == 0) out = tile.out[row] + column;
      hn::StoreU(sum, d, out + lane);
    });
  }
};

enum class Pace {
  Plain,
  // For a whole packed panel, whose stride is known, so that unrolled steps advance no pointer.
  Unrolled,
  Streaming,
};

template <class T, int kRows, int kVectors, Pace kPace>
HWY_FLATTEN void multiply(const MicroTile<T>& tile) {
  constexpr bool kIsUnrolled = kPace == Pace::Unrolled;
  constexpr int kSteps = kIsUnrolled ? kStepsPerPrefetch : kTileShape.steps_per_line;
  constexpr int kExtraLines = kPace == Pace::Streaming ? kStreamLines : 0;
  Sums<T, kRows, kVectors> sums;
  const T* left[kRows];
#pragma GCC unroll 8
  for (int row = 0; row < kRows; ++row) left[row] = tile.left[row];
  const T* right = tile.right;
  const int64_t right_stride = kIsUnrolled ? kPanelWidth<T> : tile.right_stride;
  const T* const* wanted = tile.prefetch;
  const T* stream = tile.stream;
  const auto next_wanted = [&]() HWY_ATTR {
    if (wanted < tile.prefetch_end) return *wanted++;
    if (kPace == Pace::Streaming || stream >= tile.stream_end) return right;
    return std::exchange(stream, stream + kPanelWidth<T>);
  };

  for (int64_t segment = 0; segment < tile.segments.count; ++segment) {
    int64_t step = tile.segments.offsets[segment];
    const int64_t end = step + tile.segments.length;
    while (step + kStepsPerPrefetch <= end) {
      const T* line = next_wanted();
      const int64_t stop = step + kStepsPerPrefetch;
#pragma GCC unroll 1
      do {
#pragma GCC unroll 8
        for (int i = 0; i < kExtraLines; ++i, stream += tile.stream_step) fetch_to_l2(stream);
#pragma GCC unroll 16
        for (int i = 0; i < kSteps; ++i, right += right_stride) {
          if (!kIsUnrolled) pin(right);
          sums.add_outer_product(left, step + i, right);
          if (i % kTileShape.steps_per_line != 0) continue;
          fetch_to_l2(line);
          line += kLineElements<T>;
        }
        step += kSteps;
        pin(step);
        pin(right);
      } while (!kIsUnrolled && step != stop);
    }
#pragma GCC unroll 1
    for (; step < end; ++step, right += right_stride) {
      pin(step);
      sums.add_outer_product(left, step, right);
    }
  }
  sums.store(tile);
}

template <class T, int kVectors>
HWY_FLATTEN void multiply_columnwise(const MicroTile<T>& tile) {
  const hn::ScalableTag<T> d;
  Sums<T, kTileRows, kVectors> sums;
  const T* right = tile.right;
  for (int64_t tap = 0; tap < tile.segments.count; ++tap, right += tile.right_stride) {
    const int64_t offset = tile.segments.offsets[tap] + tile.column;
    sums.for_each([&](hn::Vec<decltype(d)>& sum, int row, int lane) HWY_ATTR {
      sum =
          hn::MulAdd(hn::LoadU(d, tile.left[row] + offset + lane), hn::LoadU(d, right + lane), sum);
    });
  }
  sums.store(tile);
}

template <class T, int kRows, int kVectors>
HWY_FLATTEN void multiply_scattered(const MicroTile<T>& tile) {
  Sums<T, kRows, kVectors> sums;
  const T* left[kRows];
#pragma GCC unroll 8
  for (int row = 0; row < kRows; ++row) left[row] = tile.left[row];
  const T* right = tile.right;
  const int64_t right_stride = tile.right_stride;
  const T* const stream = tile.stream;
  const int64_t* step = tile.segments.offsets;
#pragma GCC unroll 1
  for (const int64_t* const end = step + tile.segments.count; step != end; ++step) {
    __builtin_prefetch(stream + *step);
    sums.add_outer_product(left, *step, right);
    right += right_stride;
  }
  sums.store(tile);
}

// float64 makes do with two heights, which keeps the library small.
template <class T>
constexpr int compiled_rows(int rows) {
  return std::is_same_v<T, float> || rows == 1 ? rows : kTileRows;
}

// Only the heights that carry large float32 products are worth their code.
template <class T, int kRows>
constexpr auto panel_kernel() {
  constexpr Pace kPace = std::is_same_v<T, float> && kRows >= 5 ? Pace::Unrolled : Pace::Plain;
  return multiply<T, compiled_rows<T>(kRows), kTileShape.vectors, kPace>;
}

template <class T, int... kShapes>
MicroKernels<T> make_table(std::integer_sequence<int, kShapes...>) {
  constexpr int kVectors = kTileShape.vectors;
  MicroKernels<T> table{};
  table.lanes = kLanes<T>;
  table.panel_width = kPanelWidth<T>;
  table.steps_per_prefetch = kStepsPerPrefetch;
  ((table.multiply[kShapes / kVectors][kShapes % kVectors] =
        multiply<T, compiled_rows<T>(kShapes / kVectors + 1), kShapes % kVectors + 1, Pace::Plain>),
   ...);
  ((table.multiply_and_stream[kShapes / kVectors] =
        multiply<T, compiled_rows<T>(std::max(kShapes / kVectors + 1, 4)), kVectors,
                 Pace::Streaming>),
   ...);
  ((table.multiply_panel[kShapes / kVectors] = panel_kernel<T, kShapes / kVectors + 1>()), ...);
  table.stream_rate = kStreamLines * kPanelLines;
  ((table.multiply_columnwise[kShapes % kVectors] = multiply_columnwise<T, kShapes % kVectors + 1>),
   ...);
  ((table.multiply_scattered[0][kShapes % kVectors] =
        multiply_scattered<T, compiled_rows<T>(4), kShapes % kVectors + 1>),
   ...);
  ((table.multiply_scattered[1][kShapes % kVectors] =
        multiply_scattered<T, kTileRows, kShapes % kVectors + 1>),
   ...);
  table.finish_tile = finish_tile_for_this_cpu<T>();
  return table;
}

using AllShapes = std::make_integer_sequence<int, kTileRows * kTileShape.vectors>;

}  // namespace

MicroKernels<float> float_micro_kernels() { return make_table<float>(AllShapes()); }
MicroKernels<double> double_micro_kernels() { return make_table<double>(AllShapes()); }

}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

template <>
const MicroKernels<float>& micro_kernels() {
  static const MicroKernels<float> table = RUSH_FOR_THIS_CPU(float_micro_kernels)();
  return table;
}

template <>
const MicroKernels<double>& micro_kernels() {
  static const MicroKernels<double> table = RUSH_FOR_THIS_CPU(double_micro_kernels)();
  return table;
}

}  // namespace rush::cpu
#endif
