// What kernels over rows of any length, in float32 or float64, share. Include this after
// <hwy/foreach_target.h>: it is compiled once per target.

#if defined(RUSH_BACKENDS_CPU_LONG_ROW_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSH_BACKENDS_CPU_LONG_ROW_INL_H_
#undef RUSH_BACKENDS_CPU_LONG_ROW_INL_H_
#else
#define RUSH_BACKENDS_CPU_LONG_ROW_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cmath>

#include "backends/cpu/vector_loop-inl.h"
#include "backends/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {

// Sums of more terms than this are added up in pieces, which bounds their rounding error.
inline constexpr int64_t kRowPiece = 4096;

// As `sum_chunks`, for any length.
template <class T, class Step>
HWY_INLINE double sum_long_row(int64_t count, const Step& step) {
  double total = 0;
  for (int64_t first = 0; first < count; first += kRowPiece) {
    total += sum_chunks<T>(std::min(kRowPiece, count - first), [&](auto sum, auto chunk) HWY_ATTR {
      chunk.offset += first;
      return step(sum, chunk);
    });
  }
  return total;
}

template <class D>
HWY_INLINE hn::Vec<D> exp_nonpositive(D d, hn::Vec<D> x) {
  if constexpr (std::is_same_v<hn::TFromD<D>, float>) {
    return fast_exp_nonpositive(d, x);
  } else {
    HWY_ALIGN double lanes[hn::MaxLanes(D())];
    hn::Store(x, d, lanes);
    for (double& lane : lanes) lane = std::exp(lane);
    return hn::Load(d, lanes);
  }
}

}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
