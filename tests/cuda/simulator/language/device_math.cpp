#include "cuda/simulator/language/device_math.h"

#include <cmath>
#include <limits>

// These favour being plainly right over being fast, and work in `long double`.

namespace {

constexpr long double kPi = std::numbers::pi_v<long double>;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The root of `excess`, which is concave, so that Newton's steps close in on it from one side.
template <class Excess, class Slope>
double solve(long double guess, Excess excess, Slope slope) {
  for (int i = 0; i < 100; ++i) {
    const long double step = excess(guess) / slope(guess);
    guess -= step;
    if (std::abs(step) <= 0x1p-60L * guess) break;
  }
  return static_cast<double>(guess);
}

long double slope_of_erf(long double x) { return 2 / std::sqrt(kPi) * std::exp(-x * x); }

// The series has no negative term, so it loses nothing to cancellation.
double bessel_i(int order, double x) {
  if (std::isnan(x)) return x;
  if (std::abs(x) > 1000) return order == 0 ? kInfinity : std::copysign(kInfinity, x);
  const long double half = x / 2.0L;
  long double term = order == 0 ? 1 : half;
  long double sum = 0;
  for (int k = 1; sum + term != sum; ++k) {
    sum += term;
    term *= half * half / (k * (k + order));
  }
  return static_cast<double>(sum);
}

}  // namespace

double rsqrt(double x) noexcept { return static_cast<double>(1 / sqrtl(x)); }
float rsqrtf(float x) noexcept { return static_cast<float>(rsqrt(double{x})); }

double sinpi(double x) noexcept {
  long double turn = std::remainder(x, 2.0);
  if (std::abs(turn) > 0.5) turn = std::copysign(1.0L, turn) - turn;
  return static_cast<double>(std::sin(kPi * turn));
}

double cospi(double x) noexcept {
  return static_cast<double>(std::sin(kPi * (0.5L - std::abs(std::remainder(x, 2.0)))));
}

float sinpif(float x) noexcept { return static_cast<float>(sinpi(double{x})); }
float cospif(float x) noexcept { return static_cast<float>(cospi(double{x})); }

double erfinv(double x) noexcept {
  const double size = std::abs(x);
  if (!(size <= 0.5)) return std::copysign(erfcinv(1 - size), x);
  return std::copysign(
      solve(0, [&](long double t) { return std::erf(t) - size; }, slope_of_erf), x);
}

double erfcinv(double x) noexcept {
  if (!(x >= 0 && x <= 2)) return std::nan("");
  if (x >= 0.5) return x <= 1.5 ? erfinv(1 - x) : -erfcinv(2 - x);
  if (x == 0) return kInfinity;
  return solve(
      std::sqrt(-logl(x)), [&](long double t) { return std::log(std::erfc(t) / x); },
      [](long double t) { return -slope_of_erf(t) / std::erfc(t); });
}

double erfcx(double x) noexcept {
  const long double wide = x;
  if (!(x > 30)) return static_cast<double>(std::exp(wide * wide) * std::erfc(wide));
  long double sum = 0;
  long double term = 1;
  for (int k = 1; k < 12; ++k) {
    sum += term;
    term *= (1 - 2 * k) / (2 * wide * wide);
  }
  return static_cast<double>(sum / (wide * std::sqrt(kPi)));
}

double normcdf(double x) noexcept {
  return static_cast<double>(std::erfc(-x / std::numbers::sqrt2_v<long double>) / 2);
}

double normcdfinv(double x) noexcept { return -std::numbers::sqrt2 * erfcinv(2 * x); }

double cyl_bessel_i0(double x) noexcept { return bessel_i(0, x); }
double cyl_bessel_i1(double x) noexcept { return bessel_i(1, x); }
