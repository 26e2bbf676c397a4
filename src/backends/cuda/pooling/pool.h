#pragma once

#include <cstdint>

#include "backends/cuda/device/divisor.h"
#include "backends/cuda/images/image_view.h"
#include "ops/pooling/pool_spans.h"

namespace rush::cuda_backend {

/// How one dimension is pooled. No position, padding included, overflows an `int`.
struct PoolAxis {
  int extent = 1;
  int places = 1;
  /// Whether the places divide the extent unevenly, in which case there is no window.
  bool is_adaptive = false;
  int size = 1;
  int stride = 1;
  int padding = 0;
  int dilation = 1;
  Divisor<int32_t> by_stride;

  RUSH_HOST_DEVICE WindowSpan<int> span(int place, bool count_padding) const {
    if (!is_adaptive) return sliding_span(*this, place, extent, count_padding);
    const auto [first, end] = scaled(place, extent, places);
    return {first, end - first, end - first};
  }

  struct Range {
    int first;
    int end;
  };

  /// The places whose spans hold `pixel`, without dilation.
  constexpr Range places_over(int pixel) const {
    if (is_adaptive) return scaled(pixel, places, extent);
    const int padded = pixel + padding;
    const int end = by_stride.quotient(padded) + 1;
    return {padded < size ? 0 : by_stride.quotient(padded - size) + 1, end < places ? end : places};
  }

 private:
  // The whole numbers that the interval from `at` to `at + 1` touches once it is scaled.
  static constexpr Range scaled(int at, int64_t numerator, int64_t denominator) {
    return {static_cast<int>(at * numerator / denominator),
            static_cast<int>(((at + 1) * numerator + denominator - 1) / denominator)};
  }
};

struct PoolProblem {
  ImageView images;
  ImageView pooled;
  /// Of the maxima, int64 or int32. It may have no data, and then `pooled` has some.
  ImageView indices;
  PoolAxis axes[kImageAxes];
  bool count_padding = false;
  /// What every average divides by, unless it is 0.
  int64_t divisor = 0;
};

// These read `images`.
void pool_maxima(const PoolProblem& problem);
void pool_averages(const PoolProblem& problem);
/// Each axis has only a `size`. `samples` is of sizes [batch, channels, `rank`].
void pool_fractionally(const PoolProblem& problem, const ImageView& samples, int rank);

// These write `images`. The first two gather, so that their sums have a fixed order.

/// For int32 indices, no dilation and two dimensions.
void route_to_maxima(const PoolProblem& problem);
void spread_averages(const PoolProblem& problem);
/// Puts each pooled value at its int64 index, or adds it there. `images` hold zeros.
void place_at_indices(const PoolProblem& problem, bool adds);

}  // namespace rush::cuda_backend
