#include <cmath>

#include <rushlight/generator.h>

#include "core/check.h"
#include "core/tensor_spec.h"
#include "ops/check_writable.h"
#include "ops/random/whole_numbers.h"

namespace rush::rules {
namespace {

using OptionalGenerator = std::optional<Generator>;

void check_floating(const TensorBase& tensor) {
  check(tensor.is_floating_point(), "expected a floating dtype, but got {}", tensor.dtype());
}

void check_real(const TensorBase& self) {
  check_floating(self);
  check_writable(self);
}

void check_positive(const char* name, double value) {
  check(value > 0, "{} must be positive, but got {}", name, value);
}

void check_bounds(double from, double to) {
  check(from <= to && std::isfinite(to - from),
        "expected finite bounds, the lower first, but got {} and {}", from, to);
}

}  // namespace

void uniform_(const TensorBase& self, double from, double to, OptionalGenerator /*generator*/) {
  check_real(self);
  check_bounds(from, to);
  for (const double value : {from, to, to - from}) Scalar(value).check_fits(self.dtype());
}

void normal_(const TensorBase& self, double /*mean*/, double std, OptionalGenerator /*generator*/) {
  check_real(self);
  check(std >= 0, "the standard deviation must not be negative, but got {}", std);
}

void exponential_(const TensorBase& self, double lambd, OptionalGenerator /*generator*/) {
  check_real(self);
  check_positive("the rate", lambd);
}

void cauchy_(const TensorBase& self, double /*median*/, double sigma,
             OptionalGenerator /*generator*/) {
  check_real(self);
  check_positive("sigma", sigma);
}

void log_normal_(const TensorBase& self, double /*mean*/, double std,
                 OptionalGenerator /*generator*/) {
  check_real(self);
  check_positive("the standard deviation", std);
}

void geometric_(const TensorBase& self, double p, OptionalGenerator /*generator*/) {
  check_writable(self);
  check(p > 0 && p < 1, "the probability must be between 0 and 1, but got {}", p);
}

void random_(const TensorBase& self, int64_t from, std::optional<int64_t> to,
             OptionalGenerator /*generator*/) {
  check_writable(self);
  WholeNumbers::to_draw(self.dtype(), from, to);
}

void random_(const TensorBase& self, OptionalGenerator generator) {
  random_(self, 0, std::nullopt, generator);
}

void bernoulli_(const TensorBase& self, const TensorBase& p, OptionalGenerator /*generator*/) {
  check_writable(self);
  check(p.is_floating_point() && broadcasts_to(p.sizes(), self.sizes()),
        "expected floating probabilities that broadcast to {}, but got {} of sizes {}",
        self.sizes(), p.dtype(), p.sizes());
}

TensorSpec randperm(int64_t n, OptionalGenerator /*generator*/, TensorOptions options) {
  const ScalarType dtype = options.dtype_opt().value_or(kLong);
  check(n >= 0, "n must not be negative, but got {}", n);
  check(n - 1 <= WholeNumbers::exact_in(dtype).last, "{} cannot hold the whole numbers below {}",
        dtype, n);
  return TensorSpec::contiguous({n}, dtype);
}

TensorSpec sample_each(const TensorBase& self) {
  check_floating(self);
  return TensorSpec::contiguous(self.sizes(), self.dtype());
}

TensorSpec _random_slopes(const TensorBase& self, double lower, double upper,
                          OptionalGenerator /*generator*/) {
  check_bounds(lower, upper);
  return sample_each(self);
}

TensorSpec binomial(const TensorBase& count, const TensorBase& prob,
                    OptionalGenerator /*generator*/) {
  check<ValueError>(count.is_floating_point() && prob.is_floating_point(),
                    "expected floating dtypes, but got {} and {}", count.dtype(), prob.dtype());
  check(prob.dtype() == count.dtype() && broadcasts_to(prob.sizes(), count.sizes()),
        "expected {} probabilities that broadcast to {}, but got {} of sizes {}", count.dtype(),
        count.sizes(), prob.dtype(), prob.sizes());
  return sample_each(count);
}

TensorSpec multinomial(const TensorBase& self, int64_t num_samples, bool replacement,
                       OptionalGenerator /*generator*/) {
  // PyTorch's limit: the whole numbers that float32 holds.
  constexpr int64_t kMostCategories = 1 << 24;
  check(self.dim() == 1 || self.dim() == 2, "expected weights or rows of them, but got sizes {}",
        self.sizes());
  check_floating(self);
  check_positive("the number of samples", static_cast<double>(num_samples));
  const int64_t categories = self.size(-1);
  check(replacement || num_samples <= categories,
        "{} categories cannot give {} samples without replacement", categories, num_samples);
  check(categories >= 1 && categories <= kMostCategories,
        "expected from 1 to {} categories, but got {}", kMostCategories, categories);
  DimVector sizes = self.sizes();
  sizes.back() = num_samples;
  return TensorSpec::contiguous(sizes, kLong);
}

}  // namespace rush::rules
