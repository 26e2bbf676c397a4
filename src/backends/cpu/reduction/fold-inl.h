// Vector loops that fold rows or columns of float32 or float64. Include this after
// <hwy/foreach_target.h>: it is compiled once per target.
//
// A fold has `identity()`, `take(partial, elements)`, `join(partial, partial)`, `of_lanes(partial)`
// and `padding()`, an element that changes nothing.

#if defined(RUSH_BACKENDS_CPU_REDUCTION_FOLD_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSH_BACKENDS_CPU_REDUCTION_FOLD_INL_H_
#undef RUSH_BACKENDS_CPU_REDUCTION_FOLD_INL_H_
#else
#define RUSH_BACKENDS_CPU_REDUCTION_FOLD_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/cpu/reduction/reducers.h"
#include "backends/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {

template <class T>
struct SumFold {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  V identity() const { return hn::Zero(D()); }
  V padding() const { return identity(); }
  V take(V sum, V x) const { return hn::Add(sum, x); }
  V join(V a, V b) const { return hn::Add(a, b); }
  T of_lanes(V v) const { return hn::GetLane(hn::SumOfLanes(D(), v)); }
};

// The sum of squared distances from `centre`.
template <class T>
struct SquaresFold : SumFold<T> {
  using typename SumFold<T>::D;
  using typename SumFold<T>::V;
  V padding() const { return hn::Set(D(), centre); }
  V take(V sum, V x) const {
    const V distance = hn::Sub(x, padding());
    return hn::MulAdd(distance, distance, sum);
  }
  T centre = 0;
};

template <class T>
struct ProductFold {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  V identity() const { return hn::Set(D(), T{1}); }
  V padding() const { return identity(); }
  V take(V product, V x) const { return hn::Mul(product, x); }
  V join(V a, V b) const { return take(a, b); }
  T of_lanes(V v) const {
    T lanes[hn::MaxLanes(D())];
    hn::StoreU(v, D(), lanes);
    for (size_t i = 1; i < hn::Lanes(D()); ++i) lanes[0] *= lanes[i];
    return lanes[0];
  }
};

template <class T, Extreme kWhich>
struct ExtremeFold {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr bool kLargest = kWhich == Extreme::Largest;
  V identity() const { return kLargest ? hn::Neg(hn::Inf(D())) : hn::Inf(D()); }
  V padding() const { return identity(); }
  V take(V best, V x) const {
    return hn::IfThenElse(hn::IsNaN(x), x, kLargest ? at_least(best, x) : at_most(best, x));
  }
  V join(V a, V b) const { return take(a, b); }
  T of_lanes(V v) const {
    if (!hn::AllFalse(D(), hn::IsNaN(v))) return std::numeric_limits<T>::quiet_NaN();
    return hn::GetLane(kLargest ? hn::MaxOfLanes(D(), v) : hn::MinOfLanes(D(), v));
  }
};

template <class Fold, class T>
HWY_INLINE T fold_row(const Fold fold, const T* row, size_t count) {
  const hn::ScalableTag<T> d;
  const size_t lanes = hn::Lanes(d);
  auto total = fold.identity();
  size_t i = 0;
  // Four chains hide the latency. Each restarts after 16 steps, to keep rounding errors small.
  while (i + 4 * lanes <= count) {
    auto a = fold.identity(), b = a, c = a, e = a;
    for (const size_t end = std::min(count, i + 64 * lanes); i + 4 * lanes <= end; i += 4 * lanes) {
      a = fold.take(a, hn::LoadU(d, row + i));
      b = fold.take(b, hn::LoadU(d, row + i + lanes));
      c = fold.take(c, hn::LoadU(d, row + i + 2 * lanes));
      e = fold.take(e, hn::LoadU(d, row + i + 3 * lanes));
    }
    total = fold.join(total, fold.join(fold.join(a, b), fold.join(c, e)));
  }
  for (; i + lanes <= count; i += lanes) total = fold.take(total, hn::LoadU(d, row + i));
  if (i < count) total = fold.take(total, load_partial_or(fold.padding(), d, row + i, count - i));
  return fold.of_lanes(total);
}

// The index of the first element that is `value` or NaN. There must be one.
template <class T>
HWY_INLINE int64_t find_in_row(T value, const T* row, size_t count) {
  const hn::ScalableTag<T> d;
  size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    const auto x = hn::LoadU(d, row + i);
    const intptr_t lane = hn::FindFirstTrue(d, hn::Or(hn::Eq(x, hn::Set(d, value)), hn::IsNaN(x)));
    if (lane >= 0) return static_cast<int64_t>(i) + lane;
  }
  while (row[i] != value && !std::isnan(row[i])) ++i;
  return static_cast<int64_t>(i);
}

// `results` has room for whole vectors.
template <class Fold, class T>
HWY_INLINE void fold_columns(const Fold fold, const ReductionTile& tile, T* results) {
  const hn::ScalableTag<T> d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  const auto* data = static_cast<const T*>(tile.data);
  const auto [rows, columns] = tile.size;
  int64_t column = 0;
  for (; column + 2 * lanes <= columns; column += 2 * lanes) {
    auto left = fold.identity(), right = left;
    for (int64_t row = 0; row < rows; ++row) {
      left = fold.take(left, hn::LoadU(d, data + row * tile.row_stride + column));
      right = fold.take(right, hn::LoadU(d, data + row * tile.row_stride + column + lanes));
    }
    hn::StoreU(left, d, results + column);
    hn::StoreU(right, d, results + column + lanes);
  }
  for (; column < columns; column += lanes) {
    const size_t count = std::min(lanes, columns - column);
    auto partial = fold.identity();
    for (int64_t row = 0; row < rows; ++row) {
      partial = fold.take(partial, load_partial(d, data + row * tile.row_stride + column, count));
    }
    hn::StoreU(partial, d, results + column);
  }
}

}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
