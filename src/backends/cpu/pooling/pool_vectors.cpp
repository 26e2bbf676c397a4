#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/cpu/pooling/pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/pooling/pool_vectors.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/float_or_double.h"
#include "backends/cpu/vector_loop-inl.h"
#include "backends/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

// Rows that have been pooled vertically wait in a band of about this many elements, in L1.
constexpr int64_t kBandElements = 2048;

template <class Element>
struct Maximum {
  using T = Element;
  static constexpr T kIdentity = -std::numeric_limits<T>::infinity();

  template <class V>
  static HWY_INLINE V add(V largest, V x) {
    return hn::IfThenElse(hn::Eq(largest, largest), at_least(x, largest), largest);
  }
  static HWY_INLINE T add(T largest, T x) { return std::isnan(x) ? x : std::max(largest, x); }
  static HWY_INLINE T scale(const PoolSpan&) { return 1; }
};

template <class Element>
struct Average {
  using T = Element;
  static constexpr T kIdentity = 0;

  template <class V>
  static HWY_INLINE V add(V sum, V x) {
    return hn::Add(sum, x);
  }
  static HWY_INLINE T add(T sum, T x) { return sum + x; }
  static HWY_INLINE T scale(const PoolSpan& span) { return 1 / static_cast<T>(span.divisor); }
};

// A grid of offsets, in elements.
struct Taps {
  int64_t rows;
  int64_t row_step;
  int64_t columns;
  int64_t column_step;

  template <class Body>
  HWY_INLINE void for_each(int64_t origin, const Body& body) const {
    for (int64_t row = 0; row < rows; ++row) {
#pragma GCC unroll 1
      for (int64_t column = 0; column < columns; ++column) {
        body(origin + row * row_step + column * column_step);
      }
    }
  }
};

// output[i] = scale * the pool of input[origin + tap + i] over the taps, for i below `count`.
template <class Op, class T>
HWY_INLINE void pool_run(const T* input, int64_t origin, const Taps& taps, T scale, T* output,
                         int64_t count) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kLanes = hn::MaxLanes(decltype(d)());
  const auto identity = hn::Set(d, Op::kIdentity);
  const auto factor = hn::Set(d, scale);
  int64_t i = 0;
  for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
    hn::Vec<decltype(d)> pools[4] = {identity, identity, identity, identity};
    taps.for_each(origin + i, [&](int64_t tap) HWY_ATTR {
      for (int v = 0; v < 4; ++v)
        pools[v] = Op::add(pools[v], hn::LoadU(d, input + tap + v * kLanes));
    });
    for (int v = 0; v < 4; ++v) hn::StoreU(hn::Mul(pools[v], factor), d, output + i + v * kLanes);
  }
  for_each_chunk<T>(i, count, [&](auto chunk) HWY_ATTR {
    auto pool = identity;
    taps.for_each(origin,
                  [&](int64_t tap) HWY_ATTR { pool = Op::add(pool, chunk.load(input + tap)); });
    chunk.store(hn::Mul(pool, factor), output);
  });
}

// The processor stops fetching ahead by itself where pixels have gaps between them.
constexpr int64_t kPixelsAhead = 8;

// The addresses may lie past the input, so they are worked out as integers.
template <class T>
HWY_INLINE void fetch_pixels(const T* input, int64_t origin, const Taps& taps, int64_t channels) {
  taps.for_each(origin, [&](int64_t tap) {
    const uintptr_t pixel = reinterpret_cast<uintptr_t>(input) + tap * sizeof(T);
    for (size_t byte = 0; byte < channels * sizeof(T); byte += 64) {
      __builtin_prefetch(reinterpret_cast<const void*>(pixel + byte));
    }
  });
}

// The lanes hold channels.
template <class Op, class T = typename Op::T>
HWY_FLATTEN void pool_channels_last(const PoolProblem& problem, int64_t first, int64_t end) {
  const T* input = static_cast<const T*>(problem.input);
  T* output = static_cast<T*>(problem.output) + first * problem.output_row_size();
  const int64_t channels = problem.channels;
  Taps taps{.row_step = problem.vertical.step * problem.input_row_size(),
            .column_step = problem.horizontal.step * problem.input_pitch};
  for (int64_t row = first; row < end; ++row) {
    const int64_t origin = problem.input_offset(row);
    const T row_scale = Op::scale(problem.rows_under(row));
    taps.rows = problem.rows_under(row).count;
    for (const PoolSpan& span : problem.horizontal.spans) {
      taps.columns = span.count;
      if (problem.input_pitch != channels) {
        fetch_pixels(input, origin + (span.first + kPixelsAhead) * problem.input_pitch, taps,
                     channels);
      }
      pool_run<Op>(input, origin + span.first * problem.input_pitch, taps,
                   row_scale * Op::scale(span), output, channels);
      output += problem.output_pitch;
    }
  }
}

// Slides a window with a stride of 1 or 2 along a padded row, with an output in each lane. It reads
// up to two vectors past the last window.
template <class Op, class T>
HWY_INLINE void slide_along(const T* padded, const PoolAxis& axis, const T* scales, T* output) {
  const hn::ScalableTag<T> d;
  const SlidingWindow window = *axis.window;
  for_each_chunk<T>(0, axis.places, [&](auto chunk) HWY_ATTR {
    auto pool = hn::Set(d, Op::kIdentity);
    const T* tap = padded + chunk.offset * window.stride;
#pragma GCC unroll 1
    for (int64_t i = 0; i < window.size; ++i, tap += window.dilation) {
      auto x = hn::LoadU(d, tap);
      if (window.stride == 2) x = hn::ConcatEven(d, hn::LoadU(d, tap + hn::Lanes(d)), x);
      pool = Op::add(pool, x);
    }
    chunk.store(hn::Mul(pool, chunk.load(scales)), output);
  });
}

template <class Op, class T>
HWY_INLINE void pool_spans(const T* row, const PoolAxis& axis, const T* scales, T* output) {
  for (int64_t place = 0; place < axis.places; ++place) {
    const PoolSpan span = axis.spans[place];
    T pool = Op::kIdentity;
    for (int64_t i = 0; i < span.count; ++i) pool = Op::add(pool, row[span.first + i * axis.step]);
    output[place] = pool * scales[place];
  }
}

// The lanes hold columns. Rows are pooled first, and then what is left of each window is one row.
template <class Op, class T = typename Op::T>
HWY_FLATTEN void pool_planes(const PoolProblem& problem, int64_t first, int64_t end) {
  const PoolAxis& axis = problem.horizontal;
  const bool slides =
      axis.window && axis.window->stride <= 2 && axis.window->padding <= axis.extent;
  const int64_t padding = slides ? axis.window->padding : 0;
  const int64_t pitch = axis.extent + 2 * padding + 2 * hn::Lanes(hn::ScalableTag<T>());
  const int64_t band_rows = std::clamp<int64_t>(kBandElements / pitch, 1, end - first);
  const Scratch<T> band(band_rows * pitch);
  std::fill(band.begin(), band.end(), Op::kIdentity);
  const Scratch<T> scales(axis.places);
  for (int64_t i = 0; i < axis.places; ++i) scales[i] = Op::scale(axis.spans[i]);

  const PoolAxis& vertical = problem.vertical;
  int64_t image = first / vertical.places;
  int64_t place = first % vertical.places;
  for (; first < end; first += band_rows) {
    const int64_t rows = std::min(band_rows, end - first);
    for (int64_t row = 0; row < rows; ++row) {
      const PoolSpan span = vertical.spans[place];
      pool_run<Op>(static_cast<const T*>(problem.input),
                   (image * vertical.extent + span.first) * axis.extent,
                   {1, 0, span.count, vertical.step * axis.extent}, Op::scale(span),
                   &band[row * pitch + padding], axis.extent);
      if (++place == vertical.places) {
        place = 0;
        ++image;
      }
    }
    for (int64_t row = 0; row < rows; ++row) {
      T* output = static_cast<T*>(problem.output) + (first + row) * axis.places;
      if (slides) {
        slide_along<Op>(&band[row * pitch], axis, scales.data(), output);
      } else {
        pool_spans<Op>(&band[row * pitch], axis, scales.data(), output);
      }
    }
  }
}

template <class Op>
void pool_with(const PoolProblem& problem, int64_t first, int64_t end) {
  (problem.channels == 1 ? pool_planes<Op> : pool_channels_last<Op>)(problem, first, end);
}

template <class T>
void pool(const PoolProblem& problem, int64_t first, int64_t end) {
  if (problem.pooling == Pooling::Maximum) return pool_with<Maximum<T>>(problem, first, end);
  pool_with<Average<T>>(problem, first, end);
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

void pool_vectors(const PoolProblem& problem, int64_t first, int64_t end) {
  RUSH_FOR_FLOAT_OR_DOUBLE(pool, problem.dtype)(problem, first, end);
}

}  // namespace rush::cpu
#endif
