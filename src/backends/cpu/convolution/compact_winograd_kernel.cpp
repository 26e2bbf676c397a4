#include "backends/cpu/convolution/compact_winograd_kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/convolution/compact_winograd_kernel.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/gemm/register_hints-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

using D = hn::ScalableTag<float>;
using V = hn::Vec<D>;
constexpr int64_t kLanes = hn::MaxLanes(D());
constexpr int64_t kTapFloats = kSlabInputs * kLanes;
constexpr int64_t kPositionFloats = kGroupTiles * kLineFloats;
constexpr int64_t kRowFloats = 6 * kPositionFloats;
// The six rows share the fetching of the next slab.
constexpr int64_t kStreamStep = 9 * kLanes * sizeof(float) / 6;

// A transformed weight is its polynomial's value at a point, times a factor that waits for the
// sums.
constexpr float kPoints[6] = {0, kNearPoint, -kNearPoint, kFarPoint, -kFarPoint, 0};
constexpr float kFactors[6] = {1 / kSpreadAtZero, 1 / kSpreadAtNear, 1 / kSpreadAtNear,
                               1 / kSpreadAtFar,  1 / kSpreadAtFar,  1};

// No register is left for the element, and AVX-512 needs none.
HWY_INLINE void add_multiple(V& sum, V vector, const float& element) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  asm volatile("vfmadd231ps %2%{1to16%}, %1, %0" : "+v"(sum.raw) : "v"(vector.raw), "m"(element));
#else
  sum = hn::MulAdd(vector, hn::Set(D(), element), sum);
#endif
}

// One row of positions.
struct RowSums {
  V at[6][kGroupTiles];

  template <class Body>
  HWY_INLINE void for_each(const Body& body) {
#pragma GCC unroll 6
    for (int column = 0; column < 6; ++column) {
#pragma GCC unroll 4
      for (int tile = 0; tile < kGroupTiles; ++tile) body(at[column][tile], column, tile);
    }
  }

  HWY_INLINE void add(int column, V weight, const float* values) {
#pragma GCC unroll 4
    for (int tile = 0; tile < kGroupTiles; ++tile)
      add_multiple(at[column][tile], weight, values[column * kPositionFloats + tile * kLineFloats]);
  }

  // At the points 0 and infinity, the row's weights are the first and the last row of taps.
  template <bool kIsAtEdge>
  HWY_INLINE void add_line(const float* weights, const float* values, V point,
                           const char*& stream) {
    const D d;
    const V near = hn::Set(d, kNearPoint);
    const V far = hn::Set(d, kFarPoint);
    const float* next_values = values + kRowFloats;
#pragma GCC unroll 1
    for (const float* const end = values + kLineFloats; values != end;
         ++values, weights += kLanes) {
      V row[3];
#pragma GCC unroll 3
      for (int x = 0; x < 3; ++x) {
        const auto tap = [&](int y)
                             HWY_ATTR { return hn::LoadU(d, weights + (3 * y + x) * kTapFloats); };
        row[x] = kIsAtEdge ? tap(0) : hn::MulAdd(hn::MulAdd(tap(2), point, tap(1)), point, tap(0));
      }
      add(0, row[0], values);
      fetch_to_l1(next_values);
      add(5, row[2], values);
      fetch_to_l2(stream);
      add(1, hn::MulAdd(hn::MulAdd(row[2], near, row[1]), near, row[0]), values);
      fetch_to_l1(next_values + kLineFloats);
      add(2, hn::NegMulAdd(hn::NegMulAdd(row[2], near, row[1]), near, row[0]), values);
      fetch_to_l2(stream + kCacheLineBytes);
      add(3, hn::MulAdd(hn::MulAdd(row[2], far, row[1]), far, row[0]), values);
      add(4, hn::NegMulAdd(hn::NegMulAdd(row[2], far, row[1]), far, row[0]), values);
      next_values += kRowFloats / kLineFloats;
      stream += kStreamStep;
    }
  }
};

template <bool kIsAtEdge>
HWY_NOINLINE HWY_FLATTEN void multiply_row(const CompactSlab& slab, int row) {
  const D d;
  const char* stream =
      reinterpret_cast<const char*>(slab.next_weights) + row * kSlabInputs * kStreamStep;
  RowSums sums;
  sums.for_each([&](V& sum, int, int) HWY_ATTR { sum = hn::Zero(d); });
#pragma GCC unroll 1
  for (int64_t line = 0; line < kSlabInputs / kLineFloats; ++line) {
    sums.add_line<kIsAtEdge>(
        slab.weights + line * kLineFloats * kLanes + (row == 5 ? 6 * kTapFloats : 0),
        slab.values + line * kGroupFloats + row * kRowFloats, hn::Set(d, kPoints[row]), stream);
  }
  const int64_t tile_stride = slab.tile_stride;
  const int64_t position_stride = slab.sums.stride;
  const bool adds = slab.adds;
  float* const first = slab.sums.data + 6 * row * position_stride;
  sums.for_each([&](V& sum, int column, int tile) HWY_ATTR {
    float* const target = first + column * position_stride + tile * tile_stride;
    const V factor = hn::Set(d, kFactors[row] * kFactors[column]);
    hn::StoreU(adds ? hn::MulAdd(sum, factor, hn::LoadU(d, target)) : hn::Mul(sum, factor), d,
               target);
  });
}

void multiply_slab(const CompactSlab& slab) {
  multiply_row<true>(slab, 0);
  for (int row = 1; row < 5; ++row) multiply_row<false>(slab, row);
  multiply_row<true>(slab, 5);
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

void multiply_compact_slab(const CompactSlab& slab) {
  static const auto function = RUSH_FOR_THIS_CPU(multiply_slab);
  function(slab);
}

}  // namespace rush::cpu
#endif
