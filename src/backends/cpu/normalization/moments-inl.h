// The moments of consecutive elements. It is compiled once per target.

#if defined(RUSH_BACKENDS_CPU_NORMALIZATION_MOMENTS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSH_BACKENDS_CPU_NORMALIZATION_MOMENTS_INL_H_
#undef RUSH_BACKENDS_CPU_NORMALIZATION_MOMENTS_INL_H_
#else
#define RUSH_BACKENDS_CPU_NORMALIZATION_MOMENTS_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "backends/cpu/normalization/moments.h"
#include "backends/cpu/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {

// A piece stays in L1 between two passes, and is short enough to sum in float32.
inline constexpr int64_t kMomentsPiece = 4096;

// The first pass finds the mean roughly. The second sums the deviations from that.
template <class T>
HWY_INLINE Moments piece_moments(const T* piece, int64_t count) {
  const hn::ScalableTag<T> d;
  const T pivot = T{1} / static_cast<T>(count) *
                  sum_chunks<T>(count, [&](auto sum, auto chunk)
                                           HWY_ATTR { return hn::Add(sum, chunk.load(piece)); });
  struct Sums {
    hn::Vec<hn::ScalableTag<T>> deviations;
    hn::Vec<hn::ScalableTag<T>> squares;
  };
  const auto pivots = hn::Set(d, pivot);
  const Sums sums = fold_chunks<T>(
      count, Sums{hn::Zero(d), hn::Zero(d)},
      [&](Sums before, auto chunk) HWY_ATTR {
        const auto deviation = chunk.padded(hn::Sub(chunk.load(piece), pivots), hn::Zero(d));
        return Sums{hn::Add(before.deviations, deviation),
                    hn::MulAdd(deviation, deviation, before.squares)};
      },
      [](Sums a, Sums b) HWY_ATTR {
        return Sums{hn::Add(a.deviations, b.deviations), hn::Add(a.squares, b.squares)};
      });
  return Moments::around(pivot, static_cast<double>(count),
                         hn::GetLane(hn::SumOfLanes(d, sums.deviations)),
                         hn::GetLane(hn::SumOfLanes(d, sums.squares)));
}

template <class T>
HWY_INLINE Moments row_moments(const T* row, int64_t count) {
  Moments moments;
  for (int64_t first = 0; first < count; first += kMomentsPiece) {
    moments.merge(piece_moments(row + first, std::min(kMomentsPiece, count - first)));
  }
  return moments;
}

// The moments about zero, not about the mean.
template <class T>
HWY_INLINE Moments uncentred_moments(const T* row, int64_t count) {
  Moments moments{.count = static_cast<double>(count)};
  for (int64_t first = 0; first < count; first += kMomentsPiece) {
    moments.squared_deviations +=
        sum_chunks<T>(std::min(kMomentsPiece, count - first), [&](auto sum, auto chunk) HWY_ATTR {
          const auto x = chunk.load(row + first);
          return hn::MulAdd(x, x, sum);
        });
  }
  return moments;
}

}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
