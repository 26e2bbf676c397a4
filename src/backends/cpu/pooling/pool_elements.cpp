// Maxima with their indices, and pooling of integers.

#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/cpu/pooling/pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/pooling/pool_elements.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/float_or_double.h"
#include "backends/cpu/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

// One place of the window. A pixel is a position in an image, counted row by row.
struct Window {
  const PoolProblem& problem;
  PoolSpan rows;
  PoolSpan columns;
  int64_t image_offset;
  int64_t output_offset;

  int64_t first_pixel() const { return rows.first * problem.horizontal.extent + columns.first; }

  // Calls `body(pixel, offset)` with the offset of the pixel's first channel in the input.
  template <class Body>
  HWY_INLINE void for_each_pixel(const Body& body) const {
    const int64_t row_step = problem.vertical.step * problem.horizontal.extent;
    for (int64_t row = 0; row < rows.count; ++row) {
#pragma GCC unroll 1
      for (int64_t column = 0; column < columns.count; ++column) {
        const int64_t pixel = first_pixel() + row * row_step + column * problem.horizontal.step;
        body(pixel, image_offset + pixel * problem.channels);
      }
    }
  }
};

template <class Body>
HWY_INLINE void for_each_window(const PoolProblem& problem, int64_t first, int64_t end,
                                const Body& body) {
  int64_t output_offset = first * problem.output_row_size();
  for (int64_t row = first; row < end; ++row) {
    const PoolSpan rows = problem.rows_under(row);
    const int64_t image_offset = problem.input_offset(row) - rows.first * problem.input_row_size();
    for (const PoolSpan& columns : problem.horizontal.spans) {
      body(Window{problem, rows, columns, image_offset, output_offset});
      output_offset += problem.channels;
    }
  }
}

// As in PyTorch, the first of equal maxima wins, and so does the last NaN.
template <class T>
HWY_INLINE void find_maximum(const Window& window, int64_t channel, T lowest) {
  const PoolProblem& problem = window.problem;
  T largest = lowest;
  int64_t index = window.first_pixel();
  window.for_each_pixel([&](int64_t pixel, int64_t offset) HWY_ATTR {
    const T x = static_cast<const T*>(problem.input)[offset + channel];
    // A mask, because compilers would branch on a condition, and it is unpredictable.
    const int64_t wins = -static_cast<int64_t>((x > largest) | std::isnan(x));
    index ^= (index ^ pixel) & wins;
    largest = std::isnan(x) ? x : std::max(largest, x);
  });
  static_cast<T*>(problem.output)[window.output_offset + channel] = largest;
  if (problem.indices != nullptr) problem.indices[window.output_offset + channel] = index;
}

// The same for a channel in each lane. The pixels must fit integers as wide as T.
template <class T>
HWY_INLINE void find_maxima(const Window& window) {
  const PoolProblem& problem = window.problem;
  const hn::ScalableTag<T> d;
  const hn::RebindToSigned<decltype(d)> di;
  using Index = hn::TFromD<decltype(di)>;
  for_each_chunk<T>(0, problem.channels, [&](auto chunk) HWY_ATTR {
    auto largest = hn::Neg(hn::Inf(d));
    auto index = hn::Set(di, static_cast<Index>(window.first_pixel()));
    window.for_each_pixel([&](int64_t pixel, int64_t offset) HWY_ATTR {
      const auto x = chunk.load(static_cast<const T*>(problem.input) + offset);
      const auto wins = hn::Or(hn::Gt(x, largest), hn::IsNaN(x));
      largest = hn::IfThenElse(wins, x, largest);
      index =
          hn::IfThenElse(hn::RebindMask(di, wins), hn::Set(di, static_cast<Index>(pixel)), index);
    });
    chunk.store(largest, static_cast<T*>(problem.output) + window.output_offset);
    HWY_ALIGN Index lanes[hn::MaxLanes(decltype(di)())];
    hn::Store(index, di, lanes);
    std::copy_n(lanes, chunk.count, problem.indices + window.output_offset + chunk.offset);
  });
}

template <class T>
HWY_FLATTEN void pool_with_indices(const PoolProblem& problem, int64_t first, int64_t end) {
  const int64_t pixels = problem.vertical.extent * problem.horizontal.extent;
  const bool in_lanes = problem.channels > 1 && pixels <= INT32_MAX;
  for_each_window(problem, first, end, [&](const Window& window) HWY_ATTR {
    if (in_lanes) return find_maxima<T>(window);
    for (int64_t channel = 0; channel < problem.channels; ++channel) {
      find_maximum(window, channel, -std::numeric_limits<T>::infinity());
    }
  });
}

// The sum wraps, and the quotient is rounded towards zero.
inline void find_integer_average(const Window& window, int64_t channel) {
  uint64_t sum = 0;
  window.for_each_pixel([&](int64_t, int64_t offset) HWY_ATTR {
    sum += static_cast<const int64_t*>(window.problem.input)[offset + channel];
  });
  const int64_t divisor = window.rows.divisor * window.columns.divisor;
  static_cast<int64_t*>(window.problem.output)[window.output_offset + channel] =
      divisor == -1 ? static_cast<int64_t>(-sum) : static_cast<int64_t>(sum) / divisor;
}

inline void pool_integers(const PoolProblem& problem, int64_t first, int64_t end) {
  for_each_window(problem, first, end, [&](const Window& window) HWY_ATTR {
    for (int64_t channel = 0; channel < problem.channels; ++channel) {
      if (problem.pooling == Pooling::Maximum) {
        find_maximum(window, channel, problem.lowest_integer);
      } else {
        find_integer_average(window, channel);
      }
    }
  });
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

void pool_elements(const PoolProblem& problem, int64_t first, int64_t end) {
  if (problem.dtype == kLong) return HWY_STATIC_DISPATCH(pool_integers)(problem, first, end);
  RUSH_FOR_FLOAT_OR_DOUBLE(pool_with_indices, problem.dtype)(problem, first, end);
}

}  // namespace rush::cpu
#endif
