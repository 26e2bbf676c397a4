// Distributions with parameters for each element, whose samplers draw until they are satisfied.

#include <algorithm>
#include <limits>

#include "backends/cpu/random/draws.h"
#include "backends/cpu/scratch.h"
#include "backends/cpu/special/gamma_functions.h"
#include "core/visit_dtype.h"
#include "kernels/_standard_gamma.h"
#include "kernels/binomial.h"
#include "kernels/poisson.h"

namespace rush::cpu {
namespace {

using OptionalGenerator = std::optional<Generator>;

// Below this mean, counting events one by one is quick, and the hats below do not hold.
constexpr double kSmallMean = 10;

double log_factorial(double n) { return special::log_gamma(n + 1); }

// Hormann's transformed rejection. A fraction u around 0 proposes (2 a / (1/2 - |u|) + b) u +
// centre, rounded down. The numbers in a hat are those of his algorithms PTRS and BTRS.
struct Hat {
  double a;
  double b;
  double centre;
  // The hat's area, in the units of `log_mass`.
  double scale;
  // Away from the tails, a second fraction below this accepts at once.
  double squeeze;

  template <class LogMass>
  double sample(Draws& draws, double most, LogMass log_mass) const {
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

double sample_poisson(double rate, Draws& draws) {
  check(rate >= 0, "a rate must not be negative, but got {}", rate);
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
  return hat.sample(draws, std::numeric_limits<double>::infinity(),
                    [&](double k) { return k * std::log(rate) - rate - log_factorial(k); });
}

double sample_binomial(double trials, double p, Draws& draws) {
  if (trials <= 0 || p <= 0) return 0;
  if (p >= 1) return trials;
  if (!std::isfinite(trials + p)) return trials + p;
  if (p > 0.5) return trials - sample_binomial(trials, 1 - p, draws);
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

// Marsaglia and Tsang's method: the cube of a normal number is nearly right.
double sample_gamma(double shape, Draws& draws) {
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

// One parameter for each element of a contiguous result, in order.
class Parameters {
 public:
  Parameters(const TensorBase& given, const TensorBase& out) : values_(out.numel()) {
    copy_elements(given, {values_.data(), kDouble, out.sizes(), out.strides()});
  }
  double next() { return values_[position_++]; }

 private:
  Scratch<double> values_;
  size_t position_ = 0;
};

void poisson(const TensorBase& self, OptionalGenerator generator, const TensorBase& out) {
  Parameters rates(self, out);
  Draws draws(generator);
  generate(out, [&] { return sample_poisson(rates.next(), draws); });
}

void binomial(const TensorBase& count, const TensorBase& prob, OptionalGenerator generator,
              const TensorBase& out) {
  Parameters trials(count, out), chances(prob, out);
  Draws draws(generator);
  generate(out, [&] { return sample_binomial(trials.next(), chances.next(), draws); });
}

void standard_gamma(const TensorBase& self, OptionalGenerator generator, const TensorBase& out) {
  Parameters shapes(self, out);
  // Users take logarithms, so a sample may not underflow to 0.
  const double least = visit_floating(out.dtype(), []<class T>() {
    return static_cast<double>(static_cast<ComputeType<T>>(std::numeric_limits<T>::min()));
  });
  Draws draws(generator);
  generate(out, [&]() -> double { return std::max(sample_gamma(shapes.next(), draws), least); });
}

}  // namespace

void register_rejection_kernels() {
  kernels::poisson.set(kCPU, poisson);
  kernels::binomial.set(kCPU, binomial);
  kernels::_standard_gamma.set(kCPU, standard_gamma);
}

}  // namespace rush::cpu
