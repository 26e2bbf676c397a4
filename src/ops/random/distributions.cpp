#include <cmath>
#include <limits>
#include <numbers>

#include <rushlight/ops/_assert_async.h>
#include <rushlight/ops/_standard_gamma.h>
#include <rushlight/ops/cauchy.h>
#include <rushlight/ops/empty.h>
#include <rushlight/ops/empty_like.h>
#include <rushlight/ops/exponential.h>
#include <rushlight/ops/geometric.h>
#include <rushlight/ops/log_normal.h>
#include <rushlight/ops/random.h>
#include <rushlight/ops/randperm.h>
#include <rushlight/ops/view_as_real.h>

#include "core/shape.h"
#include "core/visit_dtype.h"

namespace rush::composite {
namespace {

using OptionalGenerator = std::optional<Generator>;
using OptionalFormat = std::optional<MemoryFormat>;

TensorOptions long_by_default(TensorOptions options) {
  return TensorOptions(kLong).merge_in(options);
}

}  // namespace

// Complex numbers have independent parts, which share the variance.
void uniform_(const Tensor& self, double from, double to, OptionalGenerator generator) {
  view_as_real(self).uniform_(from, to, generator);
}
void normal_(const Tensor& self, double mean, double std, OptionalGenerator generator) {
  view_as_real(self).normal_(mean, std / std::numbers::sqrt2, generator);
}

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
  check(!std.is_complex(), "the standard deviation must be real, but got {}", std.dtype());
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
Tensor randint_like(const Tensor& self, int64_t low, int64_t high, OptionalGenerator generator,
                    TensorOptions options, OptionalFormat memory_format) {
  return empty_like(self, options, memory_format).random_(low, high, generator);
}
Tensor randint_like(const Tensor& self, int64_t low, int64_t high, TensorOptions options,
                    OptionalFormat memory_format) {
  return randint_like(self, low, high, std::nullopt, options, memory_format);
}
Tensor randint_like(const Tensor& self, int64_t high, OptionalGenerator generator,
                    TensorOptions options, OptionalFormat memory_format) {
  return randint_like(self, 0, high, generator, options, memory_format);
}
Tensor randint_like(const Tensor& self, int64_t high, TensorOptions options,
                    OptionalFormat memory_format) {
  return randint_like(self, 0, high, std::nullopt, options, memory_format);
}
Tensor randint_like(const Tensor& self, const Tensor& high, OptionalGenerator generator,
                    TensorOptions options, OptionalFormat memory_format) {
  check(high.dim() == 0, "expected a 0-d upper bound, but got sizes {}", high.sizes());
  return randint_like(self, 0, high.item().toLong(), generator, options, memory_format);
}
Tensor randint_like(const Tensor& self, const Tensor& high, TensorOptions options,
                    OptionalFormat memory_format) {
  return randint_like(self, high, std::nullopt, options, memory_format);
}
Tensor random(const Tensor& self, int64_t from, std::optional<int64_t> to,
              OptionalGenerator generator) {
  return empty_like(self).random_(from, to, generator);
}
Tensor random(const Tensor& self, int64_t to, OptionalGenerator generator) {
  return rush::random(self, 0, to, generator);
}
Tensor random(const Tensor& self, OptionalGenerator generator) {
  return rush::random_(empty_like(self), generator);
}

void bernoulli_(const Tensor& self, double p, OptionalGenerator generator) {
  check(p >= 0 && p <= 1, "a probability must be from 0 to 1, but got {}", p);
  // A Vulkan device may lack float64.
  self.bernoulli_(self.new_full({}, p, self.is_vulkan() ? kFloat : kDouble), generator);
}
Tensor bernoulli(const Tensor& self, OptionalGenerator generator) {
  return self.new_empty(self.sizes()).bernoulli_(self, generator);
}
Tensor bernoulli(const Tensor& self, double p, OptionalGenerator generator) {
  return self.new_empty(self.sizes()).bernoulli_(p, generator);
}
Tensor bernoulli(const Tensor& self, const Tensor& p, OptionalGenerator generator) {
  return empty_like(self).bernoulli_(p, generator);
}

Tensor randperm(int64_t n, TensorOptions options) {
  return rush::randperm(n, std::nullopt, options);
}

Tensor exponential(const Tensor& self, double lambd, OptionalGenerator generator) {
  return exponential_(empty_like(self), lambd, generator);
}
Tensor cauchy(const Tensor& self, double median, double sigma, OptionalGenerator generator) {
  return cauchy_(empty_like(self), median, sigma, generator);
}
Tensor log_normal(const Tensor& self, double mean, double std, OptionalGenerator generator) {
  return log_normal_(empty_like(self), mean, std, generator);
}
Tensor geometric(const Tensor& self, double p, OptionalGenerator generator) {
  return geometric_(empty_like(self), p, generator);
}

// In float64, as small concentrations give tiny gamma samples. No share is rounded to 0 or 1.
Tensor _sample_dirichlet(const Tensor& self, OptionalGenerator generator) {
  const auto [least, most] = visit_floating(self.dtype(), []<class T>() {
    using Limits = std::numeric_limits<T>;
    return std::pair<double, double>(static_cast<ComputeType<T>>(Limits::min()),
                                     1 - std::ldexp(1.0, -Limits::digits));
  });
  const Tensor samples = _standard_gamma(self.to(kDouble), generator);
  return samples.div(samples.sum(-1, /*keepdim=*/true)).clamp(least, most).to(self.dtype());
}

}  // namespace rush::composite
