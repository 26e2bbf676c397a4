#include "backends/cpu/convolution/winograd_transforms.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/convolution/winograd_transforms.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/gemm/activate-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

using D = hn::ScalableTag<float>;
using V = hn::Vec<D>;
constexpr int64_t kLanes = hn::MaxLanes(D());

HWY_INLINE V times(float factor, V x) { return hn::Mul(hn::Set(D(), factor), x); }
HWY_INLINE V times_plus(float factor, V x, V y) { return hn::MulAdd(hn::Set(D(), factor), x, y); }

// The transforms along one axis. Tiles of 2 interpolate at 0, 1, -1 and infinity.

HWY_INLINE void transform_weights(const V (&g)[3], V (&u)[4]) {
  const V ends = hn::Add(g[0], g[2]);
  u[0] = g[0];
  u[1] = times(0.5f, hn::Add(ends, g[1]));
  u[2] = times(0.5f, hn::Sub(ends, g[1]));
  u[3] = g[2];
}

HWY_INLINE void transform_input(const V (&x)[4], V (&v)[4]) {
  v[0] = hn::Sub(x[0], x[2]);
  v[1] = hn::Add(x[1], x[2]);
  v[2] = hn::Sub(x[2], x[1]);
  v[3] = hn::Sub(x[3], x[1]);
}

HWY_INLINE void transform_output(const V (&m)[4], V (&y)[2]) {
  y[0] = hn::Add(m[0], hn::Add(m[1], m[2]));
  y[1] = hn::Add(m[3], hn::Sub(m[1], m[2]));
}

HWY_INLINE void transform_gradient(const V (&y)[2], V (&m)[4]) {
  m[0] = y[0];
  m[1] = hn::Add(y[0], y[1]);
  m[2] = hn::Sub(y[0], y[1]);
  m[3] = y[1];
}

HWY_INLINE void transform_taps(const V (&u)[4], V (&g)[3]) {
  const V sum = hn::Add(u[1], u[2]);
  g[0] = times_plus(0.5f, sum, u[0]);
  g[1] = times(0.5f, hn::Sub(u[1], u[2]));
  g[2] = times_plus(0.5f, sum, u[3]);
}

// Tiles of 4 have their positions in the order 0, near, -near, far, -far and infinity.

constexpr float kNearSquared = kNearPoint * kNearPoint;
constexpr float kFarSquared = kFarPoint * kFarPoint;

// The value of even + x odd at x = point and at x = -point.
HWY_INLINE void at_both_signs(float point, V even, V odd, V* values) {
  values[0] = times_plus(point, odd, even);
  values[1] = hn::NegMulAdd(hn::Set(D(), point), odd, even);
}

HWY_INLINE void transform_weights(const V (&g)[3], V (&u)[6]) {
  u[0] = times(1 / kSpreadAtZero, g[0]);
  at_both_signs(kNearPoint / kSpreadAtNear,
                times(1 / kSpreadAtNear, times_plus(kNearSquared, g[2], g[0])), g[1], u + 1);
  at_both_signs(kFarPoint / kSpreadAtFar,
                times(1 / kSpreadAtFar, times_plus(kFarSquared, g[2], g[0])), g[1], u + 3);
  u[5] = g[2];
}

HWY_INLINE void transform_input(const V (&x)[6], V (&v)[6]) {
  const V even_near = times_plus(-kFarSquared, x[2], x[4]);
  const V odd_far = times_plus(-kNearSquared, x[1], x[3]);
  v[0] = times_plus(-kNearSquared, times_plus(-kFarSquared, x[0], x[2]), even_near);
  at_both_signs(kNearPoint, even_near, times_plus(-kFarSquared, x[1], x[3]), v + 1);
  at_both_signs(kFarPoint, times_plus(-kNearSquared, x[2], x[4]), odd_far, v + 3);
  v[5] = times_plus(-kFarSquared, odd_far, times_plus(-kNearSquared, x[3], x[5]));
}

HWY_INLINE void transform_output(const V (&m)[6], V (&y)[4]) {
  const V near_sum = hn::Add(m[1], m[2]);
  const V near_odd = times(kNearPoint, hn::Sub(m[1], m[2]));
  const V far_sum = hn::Add(m[3], m[4]);
  const V far_odd = times(kFarPoint, hn::Sub(m[3], m[4]));
  y[0] = hn::Add(hn::Add(m[0], near_sum), far_sum);
  y[1] = hn::Add(near_odd, far_odd);
  y[2] = times_plus(kFarSquared, far_sum, times(kNearSquared, near_sum));
  y[3] = times_plus(kFarSquared, far_odd, times_plus(kNearSquared, near_odd, m[5]));
}

HWY_INLINE void transform_gradient(const V (&y)[4], V (&m)[6]) {
  m[0] = y[0];
  at_both_signs(kNearPoint, times_plus(kNearSquared, y[2], y[0]),
                times_plus(kNearSquared, y[3], y[1]), m + 1);
  at_both_signs(kFarPoint, times_plus(kFarSquared, y[2], y[0]), times_plus(kFarSquared, y[3], y[1]),
                m + 3);
  m[5] = y[3];
}

HWY_INLINE void transform_taps(const V (&u)[6], V (&g)[3]) {
  const V near_sum = times(1 / kSpreadAtNear, hn::Add(u[1], u[2]));
  const V far_sum = times(1 / kSpreadAtFar, hn::Add(u[3], u[4]));
  g[0] = times_plus(1 / kSpreadAtZero, u[0], hn::Add(near_sum, far_sum));
  g[1] = times_plus(kNearPoint / kSpreadAtNear, hn::Sub(u[1], u[2]),
                    times(kFarPoint / kSpreadAtFar, hn::Sub(u[3], u[4])));
  g[2] = times_plus(kNearSquared, near_sum, times_plus(kFarSquared, far_sum, u[5]));
}

// Applies `transform` along both axes of a square. Elements are numbered row by row, and are
// loaded and stored in that order and in its transpose.
template <int kIn, int kOut, class Load, class Store>
HWY_INLINE void transform_square(void (&transform)(const V (&)[kIn], V (&)[kOut]), const Load& load,
                                 const Store& store) {
  V halfway[kOut][kIn];
#pragma GCC unroll 6
  for (int y = 0; y < kIn; ++y) {
    V row[kIn];
    V result[kOut];
#pragma GCC unroll 6
    for (int x = 0; x < kIn; ++x) row[x] = load(y * kIn + x);
    transform(row, result);
#pragma GCC unroll 6
    for (int x = 0; x < kOut; ++x) halfway[x][y] = result[x];
  }
#pragma GCC unroll 6
  for (int x = 0; x < kOut; ++x) {
    V result[kOut];
    transform(halfway[x], result);
#pragma GCC unroll 6
    for (int y = 0; y < kOut; ++y) store(y * kOut + x, result[y]);
  }
}

template <int kSide>
HWY_FLATTEN void weights_to_positions(Positions<const float> taps, int64_t count,
                                      Positions<float> target) {
  for (int64_t c = 0; c < count; c += kLanes) {
    transform_square<3, kSide + 2>(
        transform_weights,
        [&](int i) HWY_ATTR { return hn::LoadU(D(), taps.data + i * taps.stride + c); },
        [&](int i, V u) HWY_ATTR { hn::StoreU(u, D(), target.data + i * target.stride + c); });
  }
}

template <int kSide>
HWY_FLATTEN void input_to_positions(InputTile tile, Positions<float> target) {
  for (int64_t c = 0; c < tile.channels; c += kLanes) {
    float* const first = target.at(0, c);
    transform_square<kSide + 2, kSide + 2>(
        transform_input,
        [&](int i) HWY_ATTR {
          const float* const pixel = tile.pixels[i] + tile.shift + c;
          // The first two columns of the next tile are the last two of this one.
          if (i % (kSide + 2) >= 2) __builtin_prefetch(pixel + tile.lookahead, 0, 2);
          return hn::LoadU(D(), pixel);
        },
        [&](int i, V v) HWY_ATTR {
          // Stores leave a core in order, so each that misses L1 holds up all the others.
          __builtin_prefetch(first + i * target.stride + target.line_stride);
          hn::StoreU(v, D(), first + i * target.stride);
        });
  }
}

template <int kSide>
HWY_FLATTEN void gradient_to_positions(InputTile tile, Positions<float> target) {
  for (int64_t c = 0; c < tile.channels; c += kLanes) {
    float* const first = target.at(0, c);
    transform_square<kSide, kSide + 2>(
        transform_gradient,
        [&](int i) HWY_ATTR {
          const float* const pixel = tile.pixels[i] + tile.shift + c;
          __builtin_prefetch(pixel + tile.lookahead, 0, 2);
          return hn::LoadU(D(), pixel);
        },
        [&](int i, V m) HWY_ATTR { hn::StoreU(m, D(), first + i * target.stride); });
  }
}

template <int kSide>
HWY_FLATTEN bool positions_to_taps(Positions<const float> sums, int64_t count,
                                   Positions<float> target, bool adds) {
  V total = hn::Zero(D());
  for (int64_t c = 0; c < count; c += kLanes) {
    transform_square<kSide + 2, 3>(
        transform_taps,
        [&](int i) HWY_ATTR { return hn::LoadU(D(), sums.data + i * sums.stride + c); },
        [&](int i, V g) HWY_ATTR {
          float* const tap = target.data + i * target.stride + c;
          total = hn::Add(total, g);
          hn::StoreU(adds ? hn::Add(g, hn::LoadU(D(), tap)) : g, D(), tap);
        });
  }
  return hn::AllTrue(D(), hn::IsFinite(total));
}

template <int kSide>
HWY_FLATTEN bool positions_to_output(Positions<const float> sums, const OutputTile& tile,
                                     const Finish<float>& finish) {
  const D d;
  const Bounds<D> bounds(d, finish);
  const bool has_addend = tile.addend[0] != nullptr;
  const int64_t lookahead = tile.lookahead;
  V total = hn::Zero(d);
  for (int64_t c = 0; c < tile.channels; c += kLanes) {
    const int64_t offset = tile.shift + c;
    const V bias = finish.bias != nullptr ? hn::LoadU(d, finish.bias + c) : hn::Zero(d);
    transform_square<kSide + 2, kSide>(
        transform_output,
        [&](int i) HWY_ATTR {
          const float* const at = sums.data + i * sums.stride + c;
          // The weights that streamed past may have pushed the sums out of L2.
          __builtin_prefetch(at + 2 * kCacheLineBytes / sizeof(float), 0, 2);
          return hn::LoadU(d, at);
        },
        [&](int i, V y) HWY_ATTR {
          // Every position reaches a corner.
          if (i / kSide % (kSide - 1) == 0 && i % kSide % (kSide - 1) == 0)
            total = hn::Add(total, y);
          y = hn::Add(y, bias);
          if (has_addend) {
            __builtin_prefetch(tile.addend[i] + offset + lookahead, 0, 2);
            y = hn::Add(y, hn::LoadU(d, tile.addend[i] + offset));
          }
          __builtin_prefetch(tile.out[i] + offset + lookahead);
          hn::StoreU(bounds(y), d, tile.out[i] + offset);
        });
  }
  return hn::AllTrue(d, hn::IsFinite(total));
}

template <int kSide>
constexpr WinogradTransforms kTransforms{weights_to_positions<kSide>, input_to_positions<kSide>,
                                         positions_to_output<kSide>, gradient_to_positions<kSide>,
                                         positions_to_taps<kSide>};

WinogradTransforms transforms_for(int tile_side) {
  return tile_side == 2 ? kTransforms<2> : kTransforms<4>;
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

WinogradTransforms winograd_transforms(int tile_side) {
  return RUSH_FOR_THIS_CPU(transforms_for)(tile_side);
}

}  // namespace rush::cpu
#endif
