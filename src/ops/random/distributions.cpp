#include <cmath>
#include <limits>

#include <rushlight/ops/_assert_async.h>
#include <rushlight/ops/empty.h>
#include <rushlight/ops/empty_like.h>
#include <rushlight/ops/randperm.h>

#include "core/overlap.h"
#include "core/tensor_spec.h"
#include "core/visit_dtype.h"

namespace rush {
namespace {

using OptionalGenerator = std::optional<Generator>;
using OptionalFormat = std::optional<MemoryFormat>;

void check_writable(const TensorBase& self) {
  check(!overlaps_itself(self),
        "several elements of the tensor to write are one memory location. Clone it first.");
}

void check_real(const TensorBase& self) {
  check(self.is_floating_point(), "expected a floating dtype, but got {}", self.dtype());
  check_writable(self);
}

// Whether `dtype` holds `value` and every whole number nearer to 0.
bool counts_to(ScalarType dtype, int64_t value) {
  return visit_dtype(dtype, [&]<class T>() {
    using Limits = std::numeric_limits<T>;
    if constexpr (std::is_integral_v<T>) {
      return value >= int64_t{Limits::min()} && value <= int64_t{Limits::max()};
    } else {
      return std::abs(static_cast<double>(value)) <= std::ldexp(1.0, Limits::digits);
    }
  });
}

TensorOptions long_by_default(TensorOptions options) {
  return TensorOptions(kLong).merge_in(options);
}

}  // namespace

namespace rules {

void uniform_(const TensorBase& self, double from, double to, OptionalGenerator /*generator*/) {
  check_real(self);
  check(from <= to && std::isfinite(to - from),
        "expected finite bounds, the lower first, but got {} and {}", from, to);
  for (const double value : {from, to, to - from}) Scalar(value).check_fits(self.dtype());
}

void normal_(const TensorBase& self, double /*mean*/, double std, OptionalGenerator /*generator*/) {
  check_real(self);
  check(std >= 0, "the standard deviation must not be negative, but got {}", std);
}

void random_(const TensorBase& self, int64_t from, std::optional<int64_t> to,
             OptionalGenerator /*generator*/) {
  check_writable(self);
  check(!to || from < *to, "the range from {} to {} is empty", from, to.value_or(0));
  for (const int64_t value : {from, to ? *to - 1 : from}) {
    check(counts_to(self.dtype(), value), "{} cannot hold the whole numbers as far as {}",
          self.dtype(), value);
  }
}

void bernoulli_(const TensorBase& self, const TensorBase& p, OptionalGenerator /*generator*/) {
  check_writable(self);
  check(p.is_floating_point() && broadcasts_to(p.sizes(), self.sizes()),
        "expected floating probabilities that broadcast to {}, but got {} of sizes {}",
        self.sizes(), p.dtype(), p.sizes());
}

TensorSpec randperm(int64_t n, OptionalGenerator /*generator*/, TensorOptions options) {
  const ScalarType dtype = long_by_default(options).dtype();
  check(n >= 0, "n must not be negative, but got {}", n);
  check(n == 0 || counts_to(dtype, n - 1), "{} cannot hold the whole numbers below {}", dtype, n);
  return TensorSpec::contiguous({n}, dtype);
}

}  // namespace rules

namespace composite {

Tensor rand(IntArrayRef size, OptionalGenerator generator, TensorOptions options) {
  return empty(size, options).uniform_(0, 1, generator);
}
Tensor rand(IntArrayRef size, TensorOptions options) { return rand(size, std::nullopt, options); }
Tensor rand_like(const Tensor& self, OptionalGenerator generator, TensorOptions options,
                 OptionalFormat memory_format) {
  return empty_like(self, options, memory_format).uniform_(0, 1, generator);
}
Tensor rand_like(const Tensor& self, TensorOptions options, OptionalFormat memory_format) {
  return rand_like(self, std::nullopt, options, memory_format);
}
Tensor uniform(const Tensor& self, double from, double to, OptionalGenerator generator) {
  return empty_like(self).uniform_(from, to, generator);
}

Tensor randn(IntArrayRef size, OptionalGenerator generator, TensorOptions options) {
  return empty(size, options).normal_(0, 1, generator);
}
Tensor randn(IntArrayRef size, TensorOptions options) { return randn(size, std::nullopt, options); }
Tensor randn_like(const Tensor& self, OptionalGenerator generator, TensorOptions options,
                  OptionalFormat memory_format) {
  return empty_like(self, options, memory_format).normal_(0, 1, generator);
}
Tensor randn_like(const Tensor& self, TensorOptions options, OptionalFormat memory_format) {
  return randn_like(self, std::nullopt, options, memory_format);
}
Tensor normal_functional(const Tensor& self, double mean, double std, OptionalGenerator generator) {
  return empty_like(self).normal_(mean, std, generator);
}
Tensor normal(double mean, double std, IntArrayRef size, OptionalGenerator generator,
              TensorOptions options) {
  return empty(size, options).normal_(mean, std, generator);
}
Tensor normal(const Tensor& mean, double std, OptionalGenerator generator) {
  return normal(0, std, mean.sizes(), generator, mean.options()).add_(mean);
}
Tensor normal(const Tensor& mean, const Tensor& std, OptionalGenerator generator) {
  _assert_async(std.ge(0).all(), "the standard deviation must not be negative");
  const DimVector sizes = broadcast_sizes(mean.sizes(), std.sizes());
  return randn(sizes, generator, mean.options()).mul_(std).add_(mean);
}
Tensor normal(double mean, const Tensor& std, OptionalGenerator generator) {
  return normal(std.new_full({}, mean), std, generator);
}

void random_(const Tensor& self, int64_t to, OptionalGenerator generator) {
  self.random_(0, to, generator);
}
Tensor randint(int64_t low, int64_t high, IntArrayRef size, OptionalGenerator generator,
               TensorOptions options) {
  return empty(size, long_by_default(options)).random_(low, high, generator);
}
Tensor randint(int64_t low, int64_t high, IntArrayRef size, TensorOptions options) {
  return randint(low, high, size, std::nullopt, options);
}
Tensor randint(int64_t high, IntArrayRef size, OptionalGenerator generator, TensorOptions options) {
  return randint(0, high, size, generator, options);
}
Tensor randint(int64_t high, IntArrayRef size, TensorOptions options) {
  return randint(0, high, size, std::nullopt, options);
}
Tensor randint_like(const Tensor& self, int64_t low, int64_t high, TensorOptions options,
                    OptionalFormat memory_format) {
  return empty_like(self, options, memory_format).random_(low, high);
}
Tensor randint_like(const Tensor& self, int64_t high, TensorOptions options,
                    OptionalFormat memory_format) {
  return randint_like(self, 0, high, options, memory_format);
}

void bernoulli_(const Tensor& self, double p, OptionalGenerator generator) {
  check(p >= 0 && p <= 1, "a probability must be from 0 to 1, but got {}", p);
  self.bernoulli_(self.new_full({}, p, kDouble), generator);
}
Tensor bernoulli(const Tensor& self, OptionalGenerator generator) {
  return self.new_empty(self.sizes()).bernoulli_(self, generator);
}
Tensor bernoulli(const Tensor& self, double p, OptionalGenerator generator) {
  return self.new_empty(self.sizes()).bernoulli_(p, generator);
}

Tensor randperm(int64_t n, TensorOptions options) {
  return rush::randperm(n, std::nullopt, options);
}

}  // namespace composite
}  // namespace rush
