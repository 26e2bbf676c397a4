#pragma once

#include <cmath>
#include <cstdint>

namespace rush {

/// The `normalization` of the `_fft_*` operators: what the result is divided by.
enum FftNormalization : int64_t { kUnscaled, kByRootOfPoints, kByPoints };

inline double fft_scale(int64_t normalization, double points) {
  if (normalization == kUnscaled) return 1;
  return 1 / (normalization == kByRootOfPoints ? std::sqrt(points) : points);
}

}  // namespace rush
