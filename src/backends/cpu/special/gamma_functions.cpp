#include "backends/cpu/special/gamma_functions.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "backends/cpu/special/constants.h"

namespace rush::cpu::special {
namespace {

// From here up, the asymptotic series below reach float64's precision.
constexpr double kLarge = 10;

// B(2), B(4), ..., each from those before it: the sum of (n + 1 choose j) B(j) up to n is 0.
constexpr std::array<double, 10> kBernoulli = [] {
  std::array<double, 10> even{};
  long double all[2 * even.size() + 1] = {1};
  for (size_t n = 1; n <= 2 * even.size(); ++n) {
    if (n > 1 && n % 2 == 1) continue;
    long double choose = 1;
    for (size_t j = 0; j < n; ++j) {
      all[n] -= choose * all[j] / (n + 1);
      choose = choose * (n + 1 - j) / (j + 1);
    }
    if (n > 1) even[n / 2 - 1] = static_cast<double>(all[n]);
  }
  return even;
}();

// The sum of B(n) weight(n) / x^n over even n from 2.
template <class Weight>
double bernoulli_series(double x, Weight weight) {
  const double step = 1 / (x * x);
  double sum = 0;
  for (size_t k = kBernoulli.size(); k > 0; --k) {
    sum = (sum + kBernoulli[k - 1] * weight(2.0 * k)) * step;
  }
  return sum;
}

bool is_pole(double x) { return x <= 0 && x == std::floor(x); }

double trigamma(double x) {
  if (x < 0) {
    const double sine = std::sin(kPi * (x - std::round(x)));
    return kPi * kPi / (sine * sine) - trigamma(1 - x);
  }
  double sum = 0;
  for (; x < kLarge; ++x) sum += 1 / (x * x);
  return sum + (1 + 0.5 / x + bernoulli_series(x, [](double) { return 1.0; })) / x;
}

// x / a - 1 - log(x / a), without cancellation where x is near a.
double deviance(double a, double x) {
  const double excess = (x - a) / a;
  if (std::abs(excess) > 0.25) return excess - std::log(x / a);
  // log(1 + e) is 2 (s + s^3 / 3 + ...), and e - 2 s is e s.
  const double s = excess / (2 + excess);
  double series = 0;
  for (int power = 21; power > 1; power -= 2) series = (series + 2.0 / power) * s * s;
  return s * (excess - series);
}

// x^a e^-x / gamma(a). For a large `a`, Stirling's series cancels the large logarithms exactly.
double gamma_density(double a, double x) {
  if (a < kLarge) return std::exp(a * std::log(x) - x - log_gamma(a));
  const double stirling = a * bernoulli_series(a, [](double n) { return 1 / (n * (n - 1)); });
  return std::sqrt(a / (2 * kPi)) * std::exp(-a * deviance(a, x) - stirling);
}

struct GammaRatios {
  double lower;
  double upper;
};

GammaRatios by_series(double a, double x) {
  double term = 1 / a, sum = term;
  for (double n = a + 1; term > kNegligible * sum; ++n) {
    term *= x / n;
    sum += term;
  }
  const double lower = std::isinf(sum) ? 1 : std::min(sum * gamma_density(a, x), 1.0);
  return {lower, 1 - lower};
}

// Legendre's continued fraction, by Lentz's method. With x above a + 1 no denominator vanishes.
GammaRatios by_continued_fraction(double a, double x) {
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

// The first two terms of Temme's uniform expansion. Near the peak their closed forms cancel, and
// their Taylor series serve.
GammaRatios by_uniform_expansion(double a, double x) {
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

GammaRatios gamma_ratios(double a, double x) {
  if (a < 0 || x < 0 || (a == 0 && !(x > 0)) || (a == kInfinity && x == a)) return {kNaN, kNaN};
  if (a == 0 || x == kInfinity) return {1, 0};
  if (x == 0 || a == kInfinity) return {0, 1};
  if (std::isnan(a + x)) return {kNaN, kNaN};
  // Near the peak, the other two take a multiple of sqrt(a) steps.
  if (a > 2e4) return by_uniform_expansion(a, x);
  return x < a + 1 ? by_series(a, x) : by_continued_fraction(a, x);
}

}  // namespace

double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

double digamma(double x) {
  if (x == 0) return std::copysign(kInfinity, -x);
  if (is_pole(x)) return kNaN;
  if (x < 0) return digamma(1 - x) - kPi / std::tan(kPi * (x - std::round(x)));
  double sum = 0;
  for (; x < kLarge; ++x) sum -= 1 / x;
  return sum + std::log(x) - 0.5 / x - bernoulli_series(x, [](double n) { return 1 / n; });
}

double polygamma(double x, double order) {
  if (order == 0) return digamma(x);
  if (order == 1) return trigamma(x);
  const double sign = std::fmod(order, 2) == 1 ? 1 : -1;
  return sign * std::tgamma(order + 1) * hurwitz_zeta(order + 1, x);
}

double hurwitz_zeta(double s, double q) {
  if (s == 1) return kInfinity;
  if (s < 1) return kNaN;
  if (is_pole(q)) return kInfinity;
  if (std::isnan(s + q) || (q < 0 && s != std::floor(s))) return kNaN;
  if (q < 0) {
    // The terms of negative bases, however many, are the difference of two such sums.
    const double fraction = q - std::floor(q);
    const double negatives = hurwitz_zeta(s, std::ceil(q) - q) - hurwitz_zeta(s, 1 - q);
    return hurwitz_zeta(s, fraction) + std::pow(-1.0, s) * negatives;
  }
  double sum = 0;
  for (; q < s + kLarge; ++q) {
    const double term = std::pow(q, -s);
    sum += term;
    if (term <= kNegligible * sum) return sum;
  }
  // The Euler-Maclaurin formula gives the rest.
  double correction = 0.5, weight = s / (2 * q), n = 2;
  for (const double bernoulli : kBernoulli) {
    correction += bernoulli * weight;
    weight *= (s + n - 1) / q * (s + n) / q / ((n + 1) * (n + 2));
    n += 2;
  }
  return sum + std::pow(q, 1 - s) * (1 / (s - 1) + correction / q);
}

double lower_gamma_ratio(double a, double x) { return gamma_ratios(a, x).lower; }
double upper_gamma_ratio(double a, double x) { return gamma_ratios(a, x).upper; }

}  // namespace rush::cpu::special
