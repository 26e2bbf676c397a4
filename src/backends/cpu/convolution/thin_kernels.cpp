#include "backends/cpu/convolution/thin_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/convolution/thin_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/gemm/activate-inl.h"
#include "backends/cpu/gemm/register_hints-inl.h"
#include "backends/cpu/gemm/tile_shape-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

using D = hn::ScalableTag<float>;
using V = hn::Vec<D>;
constexpr int64_t kLanes = hn::MaxLanes(D());
// A wide panel may come from L2. This many elements ahead cover that cache's latency.
constexpr int64_t kRightLookahead = 256;

// What a tile reads before and after its sums. It stays in memory, as the sums need the registers.
template <int kVectors>
struct Surroundings {
  HWY_INLINE explicit Surroundings(const ThinChunk& chunk)
      : bounds(D(), chunk.finish),
        clamps(chunk.finish.is_simple() && chunk.finish.activation != Activation::None),
        last_lanes(static_cast<uint8_t>(chunk.columns.count - (kVectors - 1) * kLanes)) {
    for (int v = 0; v < kVectors; ++v) {
      bias[v] = hn::Zero(D());
      if (chunk.finish.bias == nullptr) continue;
      bias[v] = load_partial(D(), chunk.finish.bias + chunk.columns.first + v * kLanes,
                             v + 1 < kVectors ? kLanes : last_lanes);
    }
  }

  V bias[kVectors];
  Bounds<D> bounds;
  bool clamps;
  uint8_t last_lanes;
};

template <int kRows, int kVectors>
struct Tile {
  V sums[kRows][kVectors];

  template <class Body>
  HWY_INLINE void for_each(const Body& body) {
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) body(sums[row][v], row, v);
    }
  }

  HWY_INLINE void add_step(const float* const (&left)[kRows], int64_t step, const float*& right) {
    V factors[kVectors];
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) factors[v] = hn::LoadU(D(), right + v * kLanes);
    V element;
    for_each([&](V& sum, int row, int v) HWY_ATTR {
      if (v == 0) element = hn::Set(D(), left[row][step]);
      sum = add_product(sum, element, factors[v]);
      if (kVectors > 2 && v + 1 == kVectors && row < kVectors)
        fetch_to_l1(right + row * kLanes + kRightLookahead);
    });
    right += kVectors * kLanes;
  }

  HWY_INLINE void multiply(ThinChunk& chunk, int64_t first) {
    const float* left[kRows];
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
      const float* start = chunk.left[first + row] + chunk.first_step;
      pin(start);
      left[row] = start;
    }
    const float* right = chunk.right;
    const int64_t* step = chunk.steps;
    const int64_t* const end = step + chunk.depth;
    FetchStream stream = chunk.stream;
    if (chunk.depth % 2 != 0) add_step(left, *step++, right);
#pragma GCC unroll 1
    for (; step != end; step += 2, stream.next += stream.step) {
      add_step(left, step[0], right);
      fetch_to_l2(stream.next);
      pin(right);
      add_step(left, step[1], right);
    }
    chunk.stream.next = stream.next;
  }

  // All loads come before the first store, because a repeated row may be its own addend.
  template <bool kIsWhole>
  HWY_INLINE void store(const ThinChunk& chunk, const Surroundings<kVectors>& around,
                        int64_t first) {
    const int64_t column = chunk.columns.first;
    const int64_t last_lanes = kIsWhole ? kLanes : around.last_lanes;
    if (const float* const* const addend = chunk.addend) {
      for_each([&](V& sum, int row, int v) HWY_ATTR {
        const float* const source = addend[first + row] + column + v * kLanes;
        sum = hn::Add(sum, kIsWhole || v + 1 < kVectors ? hn::LoadU(D(), source)
                                                        : load_partial(D(), source, last_lanes));
      });
    }
    if (around.clamps) for_each([&](V& sum, int, int) HWY_ATTR { sum = around.bounds(sum); });
    float* const* const rows = chunk.out + first;
    float* out = nullptr;
    for_each([&](V& sum, int row, int v) HWY_ATTR {
      if (v == 0) out = rows[row] + column;
      if (kIsWhole || v + 1 < kVectors) return hn::StoreU(sum, D(), out + v * kLanes);
      store_partial(sum, D(), out + v * kLanes, last_lanes);
    });
  }
};

template <int kRows, int kVectors>
HWY_INLINE void fetch_rows(const float* const* rows, int64_t column) {
  constexpr int kLine = kCacheLineBytes / sizeof(float);
#pragma GCC unroll 8
  for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 8
    for (int lane = 0; lane < kVectors * kLanes; lane += kLine)
      __builtin_prefetch(rows[row] + column + lane);
  }
}

template <int kRows, int kVectors>
HWY_INLINE void compute_tile(ThinChunk& chunk, const Surroundings<kVectors>* around,
                             int64_t first) {
  Tile<kRows, kVectors> tile;
  pin(around);
  pin(first);
  tile.for_each([&](V& sum, int, int v) HWY_ATTR { sum = around->bias[v]; });
  if (chunk.fetches_out) {
    fetch_rows<kRows, kVectors>(chunk.out + first, chunk.columns.first);
    if (chunk.addend != nullptr)
      fetch_rows<kRows, kVectors>(chunk.addend + first, chunk.columns.first);
  }
  tile.multiply(chunk, first);
  pin(around);
  pin(first);
  if (around->last_lanes == kLanes) return tile.template store<true>(chunk, *around, first);
  tile.template store<false>(chunk, *around, first);
}

template <int kVectors>
HWY_FLATTEN void multiply_chunk(ThinChunk& chunk) {
  const Surroundings<kVectors> around(chunk);
  int64_t first = 0;
  if constexpr (kVectors < kTileShape.vectors) {
    for (; first < chunk.rows; first += kTallTileRows)
      compute_tile<kTallTileRows>(chunk, &around, first);
  } else {
    // Lower tiles take the last rows, where that wastes fewer.
    constexpr int kLow = 4;
    const int64_t rest = chunk.rows % kTileRows;
    const int64_t low_rows = rest == 0 || rest > kLow ? 0 : rest > 2 ? rest : rest + kTileRows;
    for (; first < chunk.rows - low_rows; first += kTileRows)
      compute_tile<kTileRows>(chunk, &around, first);
    for (; first < chunk.rows; first += kLow) compute_tile<kLow>(chunk, &around, first);
  }
}

template <int kVectors = kTileShape.vectors>
ThinKernel kernel_of_width(int64_t vectors) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return kernel_of_width<kVectors - 1>(vectors);
  }
  return multiply_chunk<kVectors>;
}

ThinKernel kernel_for(int64_t vectors) { return kernel_of_width(vectors); }

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

ThinKernel thin_kernel(int64_t vectors) {
  static const auto function = RUSH_FOR_THIS_CPU(kernel_for);
  return function(vectors);
}

}  // namespace rush::cpu
#endif
