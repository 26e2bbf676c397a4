#pragma once

#include <cuda_runtime.h>

#include "ops/sampling/grid_modes.h"

namespace rush::cuda_backend {

struct GridModes {
  GridInterpolation interpolation;
  GridPadding padding;
  GridUnits units;
};

/// The pixels that one coordinate of a point reads along its dimension of the input.
template <class T>
class GridAxis {
 public:
  /// A dimension that the input lacks: one tap, of weight 1.
  __device__ GridAxis() : modes_{GridInterpolation::Nearest, GridPadding::Zeros} {}

  __device__ GridAxis(GridModes modes, int extent, T coordinate)
      : modes_(modes), extent_(static_cast<T>(extent)) {
    position_ =
        modes.units == GridUnits::Pixels ? coordinate : fma(coordinate + 1, span() / 2, low_edge());
    inside_ = is_cubic() ? position_ : padded(position_);
  }

  __device__ int count() const {
    if (modes_.interpolation == GridInterpolation::Nearest) return 1;
    return is_cubic() ? 4 : 2;
  }

  /// Negative outside the input, which takes zeros for padding.
  __device__ int pixel(int tap) const {
    T at = floor(inside_) + static_cast<T>(is_cubic() ? tap - 1 : tap);
    if (is_cubic()) at = padded(at);
    if (modes_.interpolation == GridInterpolation::Nearest) at = rint(inside_);
    return at >= 0 && at < extent_ ? static_cast<int>(at) : -1;
  }

  /// Differentiated `order` times by the coordinate.
  __device__ T weight(int tap, int order) const {
    if (modes_.interpolation == GridInterpolation::Nearest) return order == 0 ? 1 : 0;
    const T fraction = inside_ - floor(inside_);
    if (is_cubic()) return cubic_weight(tap, fabs(fraction - static_cast<T>(tap - 1)), order);
    if (order == 0) return tap == 1 ? fraction : 1 - fraction;
    if (order > 1) return 0;
    return tap == 1 ? slope_of_padded() : -slope_of_padded();
  }

 private:
  __device__ bool is_cubic() const { return modes_.interpolation == GridInterpolation::Cubic; }

  // The positions that coordinates of -1 and 1 stand for are `low_edge` and `span` further.
  __device__ T low_edge() const { return modes_.units == GridUnits::Centres ? 0 : T{-0.5}; }
  __device__ T span() const { return modes_.units == GridUnits::Centres ? extent_ - 1 : extent_; }
  __device__ T pixels_per_unit() const {
    return modes_.units == GridUnits::Pixels ? 1 : span() / 2;
  }

  // Keys's cubic convolution. The distance `x` grows with the position for the first two taps.
  __device__ T cubic_weight(int tap, T x, int order) const {
    constexpr T kSlope = -0.75;
    const bool is_near = tap == 1 || tap == 2;
    if (order == 0) {
      return is_near ? ((kSlope + 2) * x - (kSlope + 3)) * (x * x) + 1
                     : kSlope * (x - 1) * ((x - 2) * (x - 2));
    }
    const T rate = tap < 2 ? pixels_per_unit() : -pixels_per_unit();
    const T linear = is_near ? 0 : 8 * kSlope;
    const T square = is_near ? -(kSlope + 3) : -5 * kSlope;
    const T cube = is_near ? kSlope + 2 : kSlope;
    if (order == 1) return rate * ((3 * cube * x + 2 * square) * x + linear);
    if (order == 2) return rate * rate * (6 * cube * x + 2 * square);
    return order == 3 ? rate * rate * rate * 6 * cube : 0;
  }

  // How fast the padded position moves with the coordinate. As in PyTorch, it stands still on a
  // border pixel.
  __device__ T slope_of_padded() const {
    if (modes_.padding == GridPadding::Zeros) return pixels_per_unit();
    if (!(inside_ > 0 && inside_ < extent_ - 1)) return 0;
    const bool is_mirrored = modes_.padding == GridPadding::Reflection &&
                             (position_ < low_edge()) != (phase_of(position_) > span());
    return is_mirrored ? -pixels_per_unit() : pixels_per_unit();
  }

  // The distance from the low edge, less whole periods of the reflections.
  __device__ T phase_of(T position) const {
    const T period = 2 * span();
    const T distance = fabs(position - low_edge());
    return fma(-floor(distance / period), period, distance);
  }

  __device__ T padded(T position) const {
    if (modes_.padding == GridPadding::Zeros) return position;
    if (modes_.padding == GridPadding::Reflection) {
      const T phase = phase_of(position);
      position = fmin(phase, 2 * span() - phase) + low_edge();
    }
    // A NaN, which a period of 0 gives too, becomes the first pixel.
    return position > 0 ? fmin(position, extent_ - 1) : 0;
  }

  GridModes modes_;
  T extent_ = 1;
  T position_ = 0;
  // After padding. A cubic filter pads each tap instead.
  T inside_ = 0;
};

}  // namespace rush::cuda_backend
