// Turns a tile's sums into results, where the micro-kernels cannot. CMake has GCC interleave the
// independent vectors here: an activation is one long chain, and takes twice as long by itself.

#include "backends/cpu/gemm/finish_tile.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/gemm/finish_tile.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/gemm/activate-inl.h"
#include "backends/cpu/gemm/tile_shape-inl.h"
#include "backends/cpu/target.h"
#include "backends/cpu/vector_memory-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

template <class T>
constexpr int kLanes = hn::MaxLanes(hn::ScalableTag<T>());
constexpr int kVectors = kTileShape.vectors;

template <class T, class Activate>
HWY_INLINE void finish_whole_rows(const MicroTile<T>& tile, int64_t rows,
                                  const Activate& activate) {
  const hn::ScalableTag<T> d;
  using V = hn::Vec<decltype(d)>;
  const auto for_each = [](const auto& body) HWY_ATTR {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) body(v, v * kLanes<T>);
  };
  const V scale = hn::Set(d, tile.finish.scale);
  const T* const bias = tile.finish.bias;
  V biases[kVectors];
  for_each([&](int v, int lane) HWY_ATTR {
    biases[v] = bias != nullptr ? hn::LoadU(d, bias + tile.column + lane) : hn::Zero(d);
  });
  for (int64_t row = 0; row < rows; ++row) {
    const T* const sums = tile.sums + row * kVectors * kLanes<T>;
    T* const out = tile.out[row] + tile.column;
    V values[kVectors];
    for_each([&](int v, int lane)
                 HWY_ATTR { values[v] = hn::MulAdd(hn::Load(d, sums + lane), scale, biases[v]); });
    if (tile.addend[0] != nullptr) {
      const V addend_scale = hn::Set(d, tile.finish.addend_scale);
      const T* const addend = tile.addend[row] + tile.column;
      for_each([&](int v, int lane) HWY_ATTR {
        values[v] = hn::MulAdd(addend_scale, hn::LoadU(d, addend + lane), values[v]);
      });
    }
    for_each([&](int v, int) HWY_ATTR { values[v] = activate(values[v]); });
    for_each([&](int v, int lane) HWY_ATTR { hn::StoreU(values[v], d, out + lane); });
  }
}

template <class T, class Activate>
HWY_INLINE void finish_columns(const MicroTile<T>& tile, int64_t rows, int64_t columns,
                               const Activate& activate) {
  const hn::ScalableTag<T> d;
  const auto scale = hn::Set(d, tile.finish.scale);
  const auto addend_scale = hn::Set(d, tile.finish.addend_scale);
  const bool has_addend = tile.addend[0] != nullptr;
  const T* const sums = tile.sums;
  for (int64_t lane = 0; lane < columns; lane += kLanes<T>) {
    const int64_t column = tile.column + lane;
    const int64_t count = columns - lane;
    const auto load = [&](const T* row) HWY_ATTR {
      return count >= kLanes<T> ? hn::LoadU(d, row + column) : load_partial(d, row + column, count);
    };
    const auto bias = tile.finish.bias != nullptr ? load(tile.finish.bias) : hn::Zero(d);
    for (int64_t row = 0; row < rows; ++row) {
      auto value = hn::MulAdd(hn::Load(d, sums + row * kVectors * kLanes<T> + lane), scale, bias);
      if (has_addend) value = hn::MulAdd(addend_scale, load(tile.addend[row]), value);
      value = activate(value);
      if (count >= kLanes<T>) {
        hn::StoreU(value, d, tile.out[row] + column);
      } else {
        store_partial(value, d, tile.out[row] + column, count);
      }
    }
  }
}

template <class T>
HWY_INLINE void finish_tile(const MicroTile<T>& tile, int64_t rows, int64_t columns) {
  with_activation(hn::ScalableTag<T>(), tile.finish, [&](const auto& activate) HWY_ATTR {
    if (columns == kVectors * kLanes<T>) return finish_whole_rows(tile, rows, activate);
    finish_columns(tile, rows, columns, activate);
  });
}

}  // namespace

HWY_FLATTEN void finish_floats(const MicroTile<float>& tile, int64_t rows, int64_t columns) {
  finish_tile(tile, rows, columns);
}

HWY_FLATTEN void finish_doubles(const MicroTile<double>& tile, int64_t rows, int64_t columns) {
  finish_tile(tile, rows, columns);
}

}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

template <>
FinishTile<float> finish_tile_for_this_cpu<float>() {
  return RUSH_FOR_THIS_CPU(finish_floats);
}

template <>
FinishTile<double> finish_tile_for_this_cpu<double>() {
  return RUSH_FOR_THIS_CPU(finish_doubles);
}

}  // namespace rush::cpu
#endif
