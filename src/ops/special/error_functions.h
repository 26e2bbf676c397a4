#pragma once

// The error function's relatives.

#include <cmath>

#include "core/host_device.h"
#include "ops/special/constants.h"

namespace rush::formulas {

using std::numbers::inv_sqrtpi, std::numbers::sqrt2;

/// e^(x^2) erfc(x).
[[gnu::noinline]] RUSH_HOST_DEVICE inline double scaled_erfc(double x) {
  // erfc underflows soon after this, and the asymptotic series is exact by then.
  if (x > 25) {
    double series = 1;
    for (int k = 15; k > 0; k -= 2) series = 1 - series * k / (2 * x * x);
    return series * inv_sqrtpi / x;
  }
  if (x < -27) return kInfinity;
  // The exponential magnifies the square's rounding error, so that is put back.
  const double square = x * x;
  return std::exp(square) * std::erfc(x) * (1 + std::fma(x, x, -square));
}

/// Winitzki's approximation of inverse_erf(y), within 0.2%, from log(1 - y^2). Two steps of
/// Halley's method, each of which triples the digits, make it exact.
RUSH_HOST_DEVICE inline double estimate_inverse(double logarithm) {
  constexpr double kShape = 0.147;
  const double middle = 2 / (kPi * kShape) + logarithm / 2;
  return std::sqrt(std::sqrt(middle * middle - logarithm / kShape) - middle);
}

/// For |y| up to 1/2.
RUSH_HOST_DEVICE inline double inverse_near_zero(double y) {
  // The estimate cancels for a tiny y, where the tangent is nearer.
  double x =
      std::abs(y) < 0.05 ? std::abs(y) / (2 * inv_sqrtpi) : estimate_inverse(std::log(1 - y * y));
  for (int step = 0; step < 2; ++step) {
    const double newton = (std::erf(x) - std::abs(y)) * std::exp(x * x) / (2 * inv_sqrtpi);
    x -= newton / (1 + x * newton);
  }
  return std::copysign(x, y);
}

/// The x for which erfc(x) is `tail`, up to 1/2. The logarithms are solved for: they are nearly
/// parabolas, and do not underflow.
[[gnu::noinline]] RUSH_HOST_DEVICE inline double inverse_erfc(double tail) {
  if (tail == 0) return kInfinity;
  const double target = std::log(tail);
  double x = estimate_inverse(target + std::log(2 - tail));
  for (int step = 0; step < 2; ++step) {
    const double scaled = scaled_erfc(x);
    const double descent = 2 * inv_sqrtpi / scaled;
    const double newton = (std::log(scaled) - x * x - target) / descent;
    x += newton / (1 + newton * (descent / 2 - x));
  }
  return x;
}

[[gnu::noinline]] RUSH_HOST_DEVICE inline double inverse_erf(double y) {
  if (std::abs(y) <= 0.5) return inverse_near_zero(y);
  return std::copysign(inverse_erfc(1 - std::abs(y)), y);
}

/// The logarithm of the standard normal distribution function.
RUSH_HOST_DEVICE inline double log_normal_probability(double x) {
  const double t = x * (sqrt2 / 2);
  if (x < -1) return std::log(scaled_erfc(-t) / 2) - t * t;
  return std::log1p(-std::erfc(t) / 2);
}

/// The inverse of that distribution function.
RUSH_HOST_DEVICE inline double normal_quantile(double probability) {
  if (probability < 0.25) return -sqrt2 * inverse_erfc(2 * probability);
  return sqrt2 * inverse_erf(2 * probability - 1);
}

}  // namespace rush::formulas
