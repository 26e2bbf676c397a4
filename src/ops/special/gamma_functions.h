#pragma once

// The gamma function's relatives. At poles and outside their domains they give what PyTorch does.
// None is recursive, so that a GPU knows the stack that they need.

#include <array>
#include <cmath>

#include "core/host_device.h"
#include "ops/special/constants.h"

namespace rush::formulas {

/// From here up, the asymptotic series below reach float64's precision.
inline constexpr double kLarge = 10;

/// B(2), B(4), and so on.
constexpr std::array<double, 10> even_bernoulli_numbers() {
  return {1.0 / 6,       -1.0 / 30, 1.0 / 42,      -1.0 / 30,     5.0 / 66,
          -691.0 / 2730, 7.0 / 6,   -3617.0 / 510, 43867.0 / 798, -174611.0 / 330};
}

/// The sum of B(n) weight(n) / x^n over even n from 2.
template <class Weight>
RUSH_HOST_DEVICE inline double bernoulli_series(double x, Weight weight) {
  constexpr auto kBernoulli = even_bernoulli_numbers();
  const double step = 1 / (x * x);
  double sum = 0;
  for (size_t k = kBernoulli.size(); k > 0; --k) {
    sum = (sum + kBernoulli[k - 1] * weight(2.0 * k)) * step;
  }
  return sum;
}

/// log |gamma(x)|.
[[gnu::noinline]] RUSH_HOST_DEVICE inline double log_gamma(double x) {
#if defined(__CUDA_ARCH__) || defined(_WIN32)
  return ::lgamma(x);
#else
  // Unlike `lgamma` it writes no global, so threads may call it.
  int sign = 0;
  return lgamma_r(x, &sign);
#endif
}

RUSH_HOST_DEVICE inline bool is_pole(double x) { return x <= 0 && x == std::floor(x); }

RUSH_HOST_DEVICE inline double trigamma_from_zero(double x) {
  double sum = 0;
  for (; x < kLarge; ++x) sum += 1 / (x * x);
  return sum + (1 + 0.5 / x + bernoulli_series(x, [](double) { return 1.0; })) / x;
}

RUSH_HOST_DEVICE inline double trigamma(double x) {
  if (!(x < 0)) return trigamma_from_zero(x);
  const double sine = std::sin(kPi * (x - std::round(x)));
  return kPi * kPi / (sine * sine) - trigamma_from_zero(1 - x);
}

/// x / a - 1 - log(x / a), without cancellation where x is near a.
RUSH_HOST_DEVICE inline double deviance(double a, double x) {
  const double excess = (x - a) / a;
  if (std::abs(excess) > 0.25) return excess - std::log(x / a);
  // log(1 + e) is 2 (s + s^3 / 3 + ...), and e - 2 s is e s.
  const double s = excess / (2 + excess);
  double series = 0;
  for (int power = 21; power > 1; power -= 2) series = (series + 2.0 / power) * s * s;
  return s * (excess - series);
}

/// x^a e^-x / gamma(a). For a large `a`, Stirling's series cancels the large logarithms exactly.
[[gnu::noinline]] RUSH_HOST_DEVICE inline double gamma_density(double a, double x) {
  if (a < kLarge) return std::exp(a * std::log(x) - x - log_gamma(a));
  const double stirling = a * bernoulli_series(a, [](double n) { return 1 / (n * (n - 1)); });
  return std::sqrt(a / (2 * kPi)) * std::exp(-a * deviance(a, x) - stirling);
}

struct GammaRatios {
  double lower;
  double upper;
};

RUSH_HOST_DEVICE inline GammaRatios by_series(double a, double x) {
  double term = 1 / a, sum = term;
  for (double n = a + 1; term > kNegligible * sum; ++n) {
    term *= x / n;
    sum += term;
  }
  const double share = sum * gamma_density(a, x);
  const double lower = std::isinf(sum) || share > 1 ? 1 : share;
  return {lower, 1 - lower};
}

/// Legendre's continued fraction, by Lentz's method. With x above a + 1 no denominator vanishes.
RUSH_HOST_DEVICE inline GammaRatios by_continued_fraction(double a, double x) {
  const double density = gamma_density(a, x);
  if (density == 0) return {1, 0};
  double b = x + 1 - a, fraction = b, c = b, d = 0, change = 0;
  for (double n = 1; std::abs(change - 1) > 8 * kNegligible; ++n) {
    b += 2;
    d = 1 / (b + n * (a - n) * d);
    c = b + n * (a - n) / c;
    change = c * d;
    fraction *= change;
  }
  return {1 - density / fraction, density / fraction};
}

/// The first two terms of Temme's uniform expansion. Near the peak their closed forms cancel, and
/// their Taylor series serve.
RUSH_HOST_DEVICE inline GammaRatios by_uniform_expansion(double a, double x) {
  const double mu = (x - a) / a;
  const double eta = std::copysign(std::sqrt(2 * deviance(a, x)), mu);
  const bool is_near_peak = std::abs(eta) < 2e-3;
  const double first =
      is_near_peak ? -1.0 / 3 + eta * (1.0 / 12 - eta * (2.0 / 135 - eta / 864)) : 1 / mu - 1 / eta;
  const double second = is_near_peak
                            ? -1.0 / 540 - eta / 288
                            : 1 / (eta * eta * eta) - (1 / (mu * mu) + 1 / mu + 1.0 / 12) / mu;
  const double z = eta * std::sqrt(a / 2);
  const double rest = std::exp(-z * z) / std::sqrt(2 * kPi * a) * (first + second / a);
  return {std::erfc(-z) / 2 - rest, std::erfc(z) / 2 + rest};
}

/// The shares of gamma(a)'s integral below and above x.
[[gnu::noinline]] RUSH_HOST_DEVICE inline GammaRatios gamma_ratios(double a, double x) {
  if (a < 0 || x < 0 || (a == 0 && !(x > 0)) || (a == kInfinity && x == a)) return {kNaN, kNaN};
  if (a == 0 || x == kInfinity) return {1, 0};
  if (x == 0 || a == kInfinity) return {0, 1};
  if (std::isnan(a + x)) return {kNaN, kNaN};
  // Near the peak, the other two take a multiple of sqrt(a) steps.
  if (a > 2e4) return by_uniform_expansion(a, x);
  return x < a + 1 ? by_series(a, x) : by_continued_fraction(a, x);
}

[[gnu::noinline]] RUSH_HOST_DEVICE inline double digamma(double x) {
  if (x == 0) return std::copysign(kInfinity, -x);
  if (is_pole(x)) return kNaN;
  const double reflection = x < 0 ? kPi / std::tan(kPi * (x - std::round(x))) : 0;
  if (x < 0) x = 1 - x;
  double sum = 0;
  for (; x < kLarge; ++x) sum -= 1 / x;
  return sum + std::log(x) - 0.5 / x - bernoulli_series(x, [](double n) { return 1 / n; }) -
         reflection;
}

[[gnu::noinline]] RUSH_HOST_DEVICE inline double zeta_of_positive(double s, double q) {
  double sum = 0;
  for (; q < s + kLarge; ++q) {
    const double term = std::pow(q, -s);
    sum += term;
    if (term <= kNegligible * sum) return sum;
  }
  // The Euler-Maclaurin formula gives the rest.
  double correction = 0.5, weight = s / (2 * q), n = 2;
  for (const double bernoulli : even_bernoulli_numbers()) {
    correction += bernoulli * weight;
    weight *= (s + n - 1) / q * (s + n) / q / ((n + 1) * (n + 2));
    n += 2;
  }
  return sum + std::pow(q, 1 - s) * (1 / (s - 1) + correction / q);
}

/// The sum of (q + k)^-s over k from 0.
[[gnu::noinline]] RUSH_HOST_DEVICE inline double hurwitz_zeta(double s, double q) {
  if (s == 1) return kInfinity;
  if (s < 1) return kNaN;
  if (is_pole(q)) return kInfinity;
  if (std::isnan(s + q) || (q < 0 && s != std::floor(s))) return kNaN;
  if (q > 0) return zeta_of_positive(s, q);
  // The terms of negative bases, however many, are the difference of two such sums.
  const double negatives = zeta_of_positive(s, std::ceil(q) - q) - zeta_of_positive(s, 1 - q);
  return zeta_of_positive(s, q - std::floor(q)) + std::pow(-1.0, s) * negatives;
}

/// The derivative of `digamma` of a whole `order`.
RUSH_HOST_DEVICE inline double polygamma(double x, double order) {
  if (order == 0) return digamma(x);
  if (order == 1) return trigamma(x);
  const double sign = std::fmod(order, 2) == 1 ? 1 : -1;
  return sign * std::tgamma(order + 1) * hurwitz_zeta(order + 1, x);
}

}  // namespace rush::formulas
