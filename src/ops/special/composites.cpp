#include <cmath>
#include <numbers>

#include <rushlight/ops/arange.h>
#include <rushlight/ops/lgamma.h>
#include <rushlight/ops/polygamma.h>

#include "core/check.h"
#include "core/type_promotion.h"

namespace rush::composite {

Tensor special_ndtr(const Tensor& self) {
  return self.mul(std::numbers::sqrt2 / 2).erf().add(1).mul(0.5);
}

void polygamma_(const Tensor& self, int64_t n) { polygamma_out(self, n, self); }

Tensor mvlgamma(const Tensor& self, int64_t p) {
  check(self.dtype() != kBool, "expected numbers, but got bools");
  check(p >= 1, "the number of dimensions must be at least 1, but got {}", p);
  const auto options = self.options().dtype(floating_dtype(self.dtype()));
  const Tensor shifts = arange(1 - p, 1, options).mul(0.5);
  const auto count = static_cast<double>(p);
  const double constant = count * (count - 1) / 4 * std::log(std::numbers::pi);
  return lgamma(self.unsqueeze(-1).add(shifts)).sum(-1).add(constant);
}

}  // namespace rush::composite
