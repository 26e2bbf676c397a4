#pragma once

// The Bessel functions that the C library lacks. An order is 0 or 1.

#include <cmath>

#include "core/host_device.h"
#include "ops/special/constants.h"

namespace rush::formulas {

/// From here up, the smallest term of I's asymptotic series, about e^-2x, is negligible.
inline constexpr double kAsymptoticI = 19;
/// Up to here, K's power series does not cancel much.
inline constexpr double kSeriesK = 2;

RUSH_HOST_DEVICE inline double i_by_series(int order, double x) {
  double term = order == 0 ? 1 : x / 2, sum = term;
  for (double k = 1; std::abs(term) > kNegligible * std::abs(sum); ++k) {
    term *= x * x / (4 * k * (k + order));
    sum += term;
  }
  return sum;
}

/// The ratio of term `k` of Hankel's expansions to the one before.
RUSH_HOST_DEVICE inline double hankel_ratio(double order, double k, double x) {
  return (4 * order * order - (2 * k - 1) * (2 * k - 1)) / (8 * k * x);
}

RUSH_HOST_DEVICE inline double scaled_i_by_asymptote(int order, double x) {
  const double distance = std::abs(x);
  double term = 1, sum = 1;
  for (double k = 1; std::abs(term) > kNegligible; ++k) {
    term *= -hankel_ratio(order, k, distance);
    sum += term;
  }
  return (order == 1 && x < 0 ? -sum : sum) / std::sqrt(2 * kPi) / std::sqrt(distance);
}

/// I's terms, each weighted by log(x / 2) less the mean of two digammas.
RUSH_HOST_DEVICE inline double k_by_series(int order, double x) {
  if (x <= 0) return x == 0 ? kInfinity : kNaN;
  double term = order == 0 ? 1 : x / 2;
  double weight = std::log(x) - std::numbers::ln2 + std::numbers::egamma - order / 2.0;
  double sum = term * weight;
  for (double k = 1; term > kNegligible / 16; ++k) {
    term *= x * x / (4 * k * (k + order));
    weight -= (1 / k + 1 / (k + order)) / 2;
    sum += term * weight;
  }
  return order == 0 ? -sum : 1 / x + sum;
}

/// e^x K(x) is the integral of e^(x - x cosh t) cosh(order t) over positive t. With u^2 for
/// x cosh t - x, the integrand is a Gaussian times a function that is analytic within sqrt(2 x) of
/// the real axis. So from x = 2 up, the trapezoidal rule is exact to float64 with few points.
/// `cosh_of_multiple` gives cosh(order t) from cosh t.
template <class Function>
RUSH_HOST_DEVICE inline double scaled_k_by_quadrature(double x, Function cosh_of_multiple) {
  constexpr double kStep = 0.3;
  // Each weight is the Gaussian's value. Their ratios fall by a constant factor.
  double sum = 0, weight = 2 * kStep, ratio = std::exp(-kStep * kStep);
  const double fall = ratio * ratio;
  for (int i = 0; i < 22; ++i, weight *= ratio, ratio *= fall) {
    const double cosh = 1 + (kStep * i) * (kStep * i) / x;
    sum += (i == 0 ? weight / 2 : weight) * cosh_of_multiple(cosh) / std::sqrt(cosh + 1);
  }
  return sum / std::sqrt(x);
}

/// The two power series that solve y'' = x y, weighted by Ai(0) = 3^(-2/3) / gamma(2/3) and
/// Ai'(0) = -3^(-1/3) / gamma(1/3).
RUSH_HOST_DEVICE inline double airy_by_series(double x) {
  constexpr double kValue = 0.35502805388781724;
  constexpr double kSlope = -0.25881940379280680;
  double first = kValue, second = kSlope * x, sum = first + second;
  for (double n = 3; std::abs(first) + std::abs(second) > kNegligible / 64; n += 3) {
    first *= x * x * x / (n * (n - 1));
    second *= x * x * x / (n * (n + 1));
    sum += first + second;
  }
  return sum;
}

/// Ai(-distance), from Hankel's expansion for the order 1/3, which is cut at its smallest term.
RUSH_HOST_DEVICE inline double airy_by_asymptote(double distance, double zeta) {
  double even = 1, odd = 0, term = 1;
  for (double k = 1; k < 2 * zeta && std::abs(term) > kNegligible; k += 2) {
    term *= hankel_ratio(1.0 / 3, k, zeta);
    odd += term;
    term *= -hankel_ratio(1.0 / 3, k + 1, zeta);
    even += term;
  }
  const double phase = zeta - kPi / 4;
  return (even * std::cos(phase) - odd * std::sin(phase)) / std::sqrt(kPi * std::sqrt(distance));
}

[[gnu::noinline]] RUSH_HOST_DEVICE inline double bessel_i(int order, double x) {
  if (std::abs(x) < kAsymptoticI) return i_by_series(order, x);
  return scaled_i_by_asymptote(order, x) * std::exp(std::abs(x));
}

/// e^-|x| I(x).
[[gnu::noinline]] RUSH_HOST_DEVICE inline double scaled_bessel_i(int order, double x) {
  if (std::abs(x) < kAsymptoticI) return i_by_series(order, x) * std::exp(-std::abs(x));
  return scaled_i_by_asymptote(order, x);
}

/// e^x K(x).
[[gnu::noinline]] RUSH_HOST_DEVICE inline double scaled_bessel_k(int order, double x) {
  if (x <= kSeriesK) return k_by_series(order, x) * std::exp(x);
  return scaled_k_by_quadrature(x, [order](double cosh) { return order == 0 ? 1 : cosh; });
}

[[gnu::noinline]] RUSH_HOST_DEVICE inline double bessel_k(int order, double x) {
  return x <= kSeriesK ? k_by_series(order, x) : scaled_bessel_k(order, x) * std::exp(-x);
}

RUSH_HOST_DEVICE inline double airy_ai(double x) {
  if (!std::isfinite(x)) return kNaN;
  const double zeta = 2.0 / 3 * std::abs(x) * std::sqrt(std::abs(x));
  // Here the series' cancellation and the expansion's smallest term meet, at about 1e-12.
  if (x < -7) return airy_by_asymptote(-x, zeta);
  if (x < 0 || zeta <= kSeriesK) return airy_by_series(x);
  const double scaled_k =
      scaled_k_by_quadrature(zeta, [](double cosh) { return std::cosh(std::acosh(cosh) / 3); });
  return std::sqrt(x / 3) / kPi * scaled_k * std::exp(-zeta);
}

}  // namespace rush::formulas
