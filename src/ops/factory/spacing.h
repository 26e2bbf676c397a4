#pragma once

// The numbers of linspace and logspace.

#include <cmath>
#include <cstdint>
#include <numbers>
#include <type_traits>

#include <rushlight/scalar.h>

#include "core/host_device.h"

namespace rush {

/// Evenly spaced numbers. Each half counts from its own end, so that both ends are exact. Each
/// operation is rounded to `Precision`, as PyTorch works in the half types themselves.
template <class Precision>
class Spacing {
 public:
  Spacing(double first, double last, int64_t steps)
      : first_(first),
        last_(last),
        steps_(steps),
        step_(rounded(rounded(last - first) / number(steps > 1 ? steps - 1 : 1))) {}

  RUSH_HOST_DEVICE double operator()(int64_t i) const {
    if (steps_ == 1) return first_;
    return i < steps_ / 2 ? first_ + distance(i) : last_ - distance(steps_ - 1 - i);
  }

 private:
  RUSH_HOST_DEVICE static double rounded(double value) {
    if constexpr (std::is_class_v<Precision>) value = Precision(static_cast<float>(value));
    return value;
  }
  RUSH_HOST_DEVICE static double number(int64_t count) {
    return rounded(static_cast<double>(count));
  }
  // A plain product might be fused with the sum, and an integer then truncate to its neighbour.
  RUSH_HOST_DEVICE double distance(int64_t count) const {
    return rounded(std::fma(step_, number(count), 0.0));
  }

  double first_;
  double last_;
  int64_t steps_;
  double step_;
};

/// The ends are first converted to `T`.
template <class T, class Precision>
Spacing<Precision> spacing_of(const Scalar& start, const Scalar& end, int64_t steps) {
  return {static_cast<double>(start.to<T>()), static_cast<double>(end.to<T>()), steps};
}

RUSH_HOST_DEVICE inline Complex<double> power_of_real(double base, Complex<double> exponent) {
  const double x = exponent.real(), y = exponent.imag();
  const double phase = base < 0 ? std::numbers::pi : 0;
  const double length = std::pow(std::abs(base), x) * std::exp(-y * phase);
  const double angle = x * phase + (y == 0 ? 0 : y * std::log(std::abs(base)));
  return {length * std::cos(angle), length * std::sin(angle)};
}

}  // namespace rush
