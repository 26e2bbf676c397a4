#pragma once

// The taps of the resampling filters, for the kernels of every back end.

#include <cmath>
#include <cstdint>
#include <numbers>

#include "core/host_device.h"
#include "ops/resampling/resampled_axis.h"

namespace rush {

/// Each output is a weighted sum of `count` inputs, which are neighbours or repeats. Neither the
/// first nor the last of them ever falls from one output to the next. Positions are worked out in
/// T, as PyTorch does: for float32, their rounding shows in the result.
template <class T>
class AxisFilter {
 public:
  /// `axis` is not transposed.
  explicit AxisFilter(const ResampledAxis& axis)
      : axis_(axis), step_(step_of(axis)), count_(count_taps()) {}

  RUSH_HOST_DEVICE int64_t count() const { return count_; }

  /// The input that one of the two nearest filters takes.
  RUSH_HOST_DEVICE int64_t nearest_source(int64_t output) const {
    const double place = static_cast<double>(output) + (axis_.filter == Filter::Nearest ? 0 : 0.5);
    return bounded_floor(static_cast<float>(place * step_), axis_.input_size - 1);
  }

  /// Calls `take(tap, source, weight)` for each tap in turn. The weights for bytes are still to be
  /// shortened.
  template <class Take>
  RUSH_HOST_DEVICE void for_each_tap(int64_t output, const Take& take) const {
    if (axis_.is_nearest()) {
      take(0, nearest_source(output), T{1});
    } else if (axis_.filter == Filter::Linear || axis_.filter == Filter::Cubic) {
      interpolate(output, take);
    } else {
      antialias(output, take);
    }
  }

  /// What stands for 1 among 16-bit weights: the binary point is as far left as the largest allows.
  RUSH_HOST_DEVICE static T fixed_point_one(T largest_weight) {
    T one = 1;
    while (one < 0x1p22 && std::round(2 * one * largest_weight) <= INT16_MAX) one *= 2;
    return one;
  }

 private:
  using Filter = ResamplingFilter;

  static T step_of(const ResampledAxis& axis) {
    if (axis.align_corners) {
      if (axis.output_size == 1) return 0;
      return static_cast<T>(axis.input_size - 1) / static_cast<T>(axis.output_size - 1);
    }
    // The limit keeps positions finite, whatever scale is asked for.
    if (axis.scale > 0) return static_cast<T>(std::fmin(1 / axis.scale, 0x1p62));
    return static_cast<T>(axis.input_size) / static_cast<T>(axis.output_size);
  }

  int64_t count_taps() const {
    if (axis_.is_nearest()) return 1;
    if (axis_.filter == Filter::Linear) return 2;
    if (axis_.filter == Filter::Cubic) return 4;
    return bounded_floor(std::ceil(2 * support()) + 1, axis_.input_size);
  }

  // Rounds down, to between 0 and `limit`.
  RUSH_HOST_DEVICE static int64_t bounded_floor(double position, int64_t limit) {
    if (position >= static_cast<double>(limit)) return limit;
    return position > 0 ? static_cast<int64_t>(position) : 0;
  }

  RUSH_HOST_DEVICE int64_t inside(int64_t source) const {
    if (source >= axis_.input_size) return axis_.input_size - 1;
    return source > 0 ? source : 0;
  }

  // How much an antialiasing filter is widened, and half its width, in inputs.
  RUSH_HOST_DEVICE T stretch() const { return step_ > 1 ? step_ : 1; }
  RUSH_HOST_DEVICE T support() const {
    if (axis_.filter == Filter::Lanczos) return 3 * stretch();
    return axis_.filter == Filter::AntialiasedCubic ? 2 * stretch() : stretch();
  }

  // Keys's cubic convolution kernel, whose slope at a distance of 1 is `slope`.
  RUSH_HOST_DEVICE static T cubic_weight(T distance, T slope) {
    const T x = std::abs(distance);
    if (x <= 1) return ((slope + 2) * x - (slope + 3)) * x * x + 1;
    return x < 2 ? slope * (x - 1) * (x - 2) * (x - 2) : 0;
  }

  RUSH_HOST_DEVICE static double sinc(double x) {
    constexpr double kPi = std::numbers::pi;
    return x == 0 ? 1 : std::sin(kPi * x) / (kPi * x);
  }

  RUSH_HOST_DEVICE T antialiasing_weight(T distance) const {
    const T x = std::abs(distance);
    if (axis_.filter == Filter::AntialiasedLinear) return x < 1 ? 1 - x : 0;
    if (axis_.filter == Filter::AntialiasedCubic) return cubic_weight(distance, -0.5);
    return x < 3 ? static_cast<T>(sinc(distance) * sinc(distance / 3.0)) : 0;
  }

  RUSH_HOST_DEVICE T rounded(T weight) const {
    if (axis_.weights_for == kHalf) return static_cast<float>(Half(static_cast<float>(weight)));
    if (axis_.weights_for != kBFloat16) return weight;
    return static_cast<float>(BFloat16(static_cast<float>(weight)));
  }

  template <class Take>
  RUSH_HOST_DEVICE void interpolate(int64_t output, const Take& take) const {
    const double half = axis_.align_corners ? 0 : 0.5;
    T position = static_cast<T>(step_ * (static_cast<double>(output) + half) - half);
    if (axis_.filter == Filter::Linear && position < 0) position = 0;
    const int64_t below = position < 0 ? -1 : bounded_floor(position, axis_.input_size - 1);
    const T beyond = position - static_cast<T>(below);
    const T fraction = beyond < 1 ? beyond : 1;
    if (axis_.filter == Filter::Linear) {
      take(0, below, rounded(1 - rounded(fraction)));
      take(1, inside(below + 1), rounded(fraction));
      return;
    }
    for (int tap = 0; tap < 4; ++tap) {
      take(tap, inside(below + tap - 1),
           rounded(cubic_weight(fraction - static_cast<T>(tap - 1), -0.75)));
    }
  }

  // Taps past the edge are dropped, and the others scaled to sum to one.
  template <class Take>
  RUSH_HOST_DEVICE void antialias(int64_t output, const Take& take) const {
    const T centre = static_cast<T>(step_ * (static_cast<double>(output) + 0.5));
    const int64_t first = bounded_floor(centre - support() + 0.5, axis_.input_size);
    const int64_t end = bounded_floor(centre + support() + 0.5, axis_.input_size);
    const auto weight_of = [&](int64_t source) -> T {
      if (source >= end) return 0;
      return antialiasing_weight((static_cast<T>(source) - centre + T{0.5}) / stretch());
    };
    T total = 0;
    for (int64_t tap = 0; tap < count_; ++tap) total += weight_of(first + tap);
    for (int64_t tap = 0; tap < count_; ++tap) {
      const int64_t source = first + tap;
      take(tap, inside(source < end ? source : end - 1),
           weight_of(source) / (total != 0 ? total : 1));
    }
  }

  ResampledAxis axis_;
  T step_;  // Inputs per output.
  int64_t count_;
};

}  // namespace rush
