// Distributions with parameters for each element, whose samplers draw until they are satisfied.

#include <algorithm>
#include <limits>

#include "backends/cpu/random/draws.h"
#include "backends/cpu/scratch.h"
#include "core/visit_dtype.h"
#include "kernels/_standard_gamma.h"
#include "kernels/binomial.h"
#include "kernels/poisson.h"
#include "ops/random/rejection_samplers.h"

namespace rush::cpu {
namespace {

using OptionalGenerator = std::optional<Generator>;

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
  generate(out, [&] {
    const double rate = rates.next();
    check(rate >= 0, "a rate must not be negative, but got {}", rate);
    return formulas::sample_poisson(rate, draws);
  });
}

void binomial(const TensorBase& count, const TensorBase& prob, OptionalGenerator generator,
              const TensorBase& out) {
  Parameters trials(count, out), chances(prob, out);
  Draws draws(generator);
  generate(out, [&] { return formulas::sample_binomial(trials.next(), chances.next(), draws); });
}

void standard_gamma(const TensorBase& self, OptionalGenerator generator, const TensorBase& out) {
  Parameters shapes(self, out);
  // Users take logarithms, so a sample may not underflow to 0.
  const double least = visit_floating(out.dtype(), []<class T>() {
    return static_cast<double>(static_cast<ComputeType<T>>(std::numeric_limits<T>::min()));
  });
  Draws draws(generator);
  generate(out, [&]() -> double {
    return std::max(formulas::sample_gamma(shapes.next(), draws), least);
  });
}

}  // namespace

void register_rejection_kernels() {
  kernels::poisson.set(kCPU, poisson);
  kernels::binomial.set(kCPU, binomial);
  kernels::_standard_gamma.set(kCPU, standard_gamma);
}

}  // namespace rush::cpu
