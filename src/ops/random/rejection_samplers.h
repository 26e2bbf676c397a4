#pragma once

// Samplers that draw until they are satisfied. `Draws` gives a `fraction()` and a `normal()`.

#include <cmath>

#include "core/host_device.h"
#include "ops/special/gamma_functions.h"

namespace rush::formulas {

/// Below this mean, counting events one by one is quick, and the hats below do not hold.
inline constexpr double kSmallMean = 10;

RUSH_HOST_DEVICE inline double log_factorial(double n) { return log_gamma(n + 1); }

/// Hormann's transformed rejection. A fraction u around 0 proposes (2 a / (1/2 - |u|) + b) u +
/// centre, rounded down. The numbers in a hat are those of his algorithms PTRS and BTRS.
struct Hat {
  double a;
  double b;
  double centre;
  // The hat's area, in the units of `log_mass`.
  double scale;
  // Away from the tails, a second fraction below this accepts at once.
  double squeeze;

  template <class Draws, class LogMass>
  RUSH_HOST_DEVICE double sample(Draws& draws, double most, LogMass log_mass) const {
    while (true) {
      const double u = draws.fraction() - 0.5, v = draws.fraction();
      const double margin = 0.5 - std::abs(u);
      const double k = std::floor((2 * a / margin + b) * u + centre);
      if (k < 0 || k > most) continue;
      if (margin >= 0.07 && v <= squeeze) return k;
      if (std::log(v * scale / (a / (margin * margin) + b)) <= log_mass(k)) return k;
    }
  }
};

/// The rate is not negative.
template <class Draws>
RUSH_HOST_DEVICE double sample_poisson(double rate, Draws& draws) {
  if (rate == 0 || std::isinf(rate)) return rate;
  if (rate < kSmallMean) {
    const double limit = std::exp(-rate);
    double count = 0;
    for (double product = draws.fraction(); product > limit; product *= draws.fraction()) ++count;
    return count;
  }
  const double b = 0.931 + 2.53 * std::sqrt(rate);
  const Hat hat{.a = 0.02483 * b - 0.059,
                .b = b,
                .centre = rate + 0.43,
                .scale = 1.1239 + 1.1328 / (b - 3.4),
                .squeeze = 0.9277 - 3.6224 / (b - 2)};
  return hat.sample(draws, kInfinity,
                    [&](double k) { return k * std::log(rate) - rate - log_factorial(k); });
}

/// For a chance up to 1/2.
template <class Draws>
RUSH_HOST_DEVICE double sample_rare_successes(double trials, double p, Draws& draws) {
  if (trials * p < kSmallMean) {
    // The waits between successes are geometric.
    const double log_failure = std::log1p(-p);
    double successes = -1;
    for (double used = 0; used <= trials; ++successes) {
      used += std::ceil(std::log(draws.fraction()) / log_failure);
    }
    return successes;
  }
  const double deviation = std::sqrt(trials * p * (1 - p));
  const double b = 1.15 + 2.53 * deviation;
  const Hat hat{.a = 0.0248 * b + 0.01 * p - 0.0873,
                .b = b,
                .centre = trials * p + 0.5,
                .scale = (2.83 + 5.1 / b) * deviation,
                .squeeze = 0.92 - 4.2 / b};
  const auto log_weight = [&](double k) {
    return k * std::log(p / (1 - p)) - log_factorial(k) - log_factorial(trials - k);
  };
  const double mode = std::floor((trials + 1) * p);
  return hat.sample(draws, trials, [&](double k) { return log_weight(k) - log_weight(mode); });
}

template <class Draws>
RUSH_HOST_DEVICE double sample_binomial(double trials, double p, Draws& draws) {
  if (trials <= 0 || p <= 0) return 0;
  if (p >= 1) return trials;
  if (!std::isfinite(trials + p)) return trials + p;
  const double rare = sample_rare_successes(trials, p > 0.5 ? 1 - p : p, draws);
  return p > 0.5 ? trials - rare : rare;
}

/// Marsaglia and Tsang's method: the cube of a normal number is nearly right.
template <class Draws>
RUSH_HOST_DEVICE double sample_gamma(double shape, Draws& draws) {
  if (shape == 0) return 0;
  const double shrink = shape < 1 ? std::pow(1 - draws.fraction(), 1 / shape) : 1;
  const double mean = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
  while (true) {
    const double x = draws.normal();
    const double root = 1 + x / std::sqrt(9 * mean);
    if (root <= 0) continue;
    const double cube = root * root * root, u = 1 - draws.fraction();
    if (u < 1 - 0.0331 * x * x * x * x ||
        std::log(u) < x * x / 2 + mean * (1 - cube + std::log(cube))) {
      return shrink * mean * cube;
    }
  }
}

}  // namespace rush::formulas
