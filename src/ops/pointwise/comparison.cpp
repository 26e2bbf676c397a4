#include <limits>

#include <rushlight/ops/imag.h>
#include <rushlight/ops/ones_like.h>
#include <rushlight/ops/real.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/type_promotion.h"
#include "ops/pointwise/number.h"
#include "ops/pointwise/pointwise_spec.h"

namespace rush::composite {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

}  // namespace

Tensor eq(const Tensor& self, const Scalar& other) { return self == number(other); }
Tensor ne(const Tensor& self, const Scalar& other) { return self != number(other); }
Tensor lt(const Tensor& self, const Scalar& other) { return self < number(other); }
Tensor le(const Tensor& self, const Scalar& other) { return self <= number(other); }
Tensor gt(const Tensor& self, const Scalar& other) { return self > number(other); }
Tensor ge(const Tensor& self, const Scalar& other) { return self >= number(other); }

Tensor isnan(const Tensor& self) { return self.ne(self); }

Tensor isposinf(const Tensor& self) {
  require_real(self.dtype());
  return self == kInfinity;
}

Tensor isneginf(const Tensor& self) {
  require_real(self.dtype());
  return self == -kInfinity;
}

Tensor isinf(const Tensor& self) {
  if (self.is_complex()) return rush::real(self).isinf() | rush::imag(self).isinf();
  return self.is_floating_point() ? self.abs() == kInfinity : self.ne(self);
}

Tensor isfinite(const Tensor& self) {
  if (self.is_complex()) return rush::real(self).isfinite() & rush::imag(self).isfinite();
  return self.is_floating_point() ? self.abs() < kInfinity : self.eq(self);
}

Tensor isreal(const Tensor& self) {
  return self.is_complex() ? rush::imag(self) == 0 : rush::ones_like(self, kBool);
}

Tensor isclose(const Tensor& self, const Tensor& other, double rtol, double atol, bool equal_nan) {
  check(self.dtype() == other.dtype(), "expected equal dtypes, but got {} and {}", self.dtype(),
        other.dtype());
  check(rtol >= 0 && atol >= 0, "rtol and atol must not be negative, but got {} and {}", rtol,
        atol);
  Tensor same = self == other;
  if (equal_nan) same |= self.isnan() & other.isnan();
  if (rtol == 0 && atol == 0) return same;
  const Tensor expected = other.to(floating_dtype(other.dtype()));
  const Tensor error = (self.to(expected.dtype()) - expected).abs();
  return same | (error.isfinite() & (error <= atol + (rtol * expected).abs()));
}

bool allclose(const Tensor& self, const Tensor& other, double rtol, double atol, bool equal_nan) {
  return self.isclose(other, rtol, atol, equal_nan).all().is_nonzero();
}

bool equal(const Tensor& self, const Tensor& other) {
  return self.sizes() == other.sizes() && (self == other).all().is_nonzero();
}

}  // namespace rush::composite
