// Powers, logarithms and the functions made of them.

#include <limits>
#include <numbers>

#include <rushlight/ops/complex.h>
#include <rushlight/ops/imag.h>
#include <rushlight/ops/ldexp.h>
#include <rushlight/ops/ones_like.h>
#include <rushlight/ops/pow.h>
#include <rushlight/ops/real.h>
#include <rushlight/ops/where.h>
#include <rushlight/tensor_operators.h>

#include "core/type_promotion.h"
#include "core/visit_dtype.h"
#include "ops/destination.h"
#include "ops/pointwise/number.h"
#include "ops/pointwise/pointwise_spec.h"

namespace rush::composite {
namespace {

ScalarType widest_dtype(bool is_complex) { return is_complex ? kComplexDouble : kDouble; }

// Equal infinities are no distance apart, though their difference is NaN.
Tensor distance(const Tensor& a, const Tensor& b) { return rush::where(a == b, 0, (a - b).abs()); }

// `add` multiplies by a complex 1, which makes NaN of an infinity.
Tensor add_parts(const Tensor& a, const Tensor& b) {
  return rush::complex(rush::real(a) + rush::real(b), rush::imag(a) + rush::imag(b));
}

Tensor complex_logaddexp(const Tensor& a, const Tensor& b) {
  const Tensor is_first_larger = rush::real(a) >= rush::real(b);
  const Tensor larger = rush::where(is_first_larger, a, b);
  const Tensor smaller = rush::where(is_first_larger, b, a);
  Tensor sum = add_parts(larger, add_parts(smaller, -larger).exp().log1p());
  // Two infinite real parts have no difference. Both terms vanish, or the plain formula serves.
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  sum = rush::where(rush::real(larger) == -kInfinity, smaller, sum);
  sum = rush::where(rush::real(smaller) == kInfinity, add_parts(a.exp(), b.exp()).log(), sum);
  constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
  return rush::where(a.isnan() | b.isnan(), Complex<double>(kNaN, kNaN), sum);
}

}  // namespace

Tensor square(const Tensor& self) { return self.pow(2); }

Tensor pow(const Scalar& self, const Tensor& exponent) {
  if (self.equal(1)) {
    return rush::ones_like(exponent, promoted_dtype(exponent, self), MemoryFormat::Contiguous);
  }
  return number(self).pow(exponent).contiguous();
}

Tensor float_power(const Tensor& self, const Tensor& exponent) {
  const ScalarType dtype = widest_dtype(self.is_complex() || exponent.is_complex());
  return self.to(dtype).pow(exponent.to(dtype));
}

Tensor float_power(const Tensor& self, const Scalar& exponent) {
  return self.to(widest_dtype(self.is_complex() || exponent.isComplex())).pow(exponent);
}

Tensor float_power(const Scalar& self, const Tensor& exponent) {
  return rush::pow(self, exponent.to(widest_dtype(self.isComplex() || exponent.is_complex())));
}

Tensor ldexp(const Tensor& self, const Tensor& other) {
  const ScalarType dtype = floating_dtype(self.dtype());
  if (dtype == kFloat) return self * rush::pow(2.0, other);
  return self * self.new_full({}, 2).pow(other);
}

void ldexp_(const Tensor& self, const Tensor& other) {
  write_result(self, rush::ldexp(self, other), {.in_place = true, .pointwise = true});
}

Tensor logit(const Tensor& self, std::optional<double> eps) {
  Tensor p = self.to(compute_dtype(floating_dtype(require_real(self.dtype()))));
  if (eps.has_value() && *eps >= 0) p = rush::where(p < *eps, *eps, p.clamp_max(1 - *eps));
  return (p / (1 - p)).log().to(floating_dtype(self.dtype()));
}

Tensor logaddexp(const Tensor& self, const Tensor& other) {
  const ScalarType dtype = require_floating_or_complex(promoted_dtype(self, other));
  const Tensor a = self.to(compute_dtype(dtype));
  const Tensor b = other.to(compute_dtype(dtype));
  if (isComplexType(dtype)) return complex_logaddexp(a, b).to(dtype);
  return (a.maximum(b) + (-distance(a, b)).exp().log1p()).to(dtype);
}

Tensor logaddexp2(const Tensor& self, const Tensor& other) {
  const ScalarType dtype = require_floating(promoted_dtype(self, other));
  const Tensor a = self.to(compute_dtype(dtype));
  const Tensor b = other.to(compute_dtype(dtype));
  return a.maximum(b).add((-distance(a, b)).exp2().log1p(), std::numbers::log2e).to(dtype);
}

Tensor xlogy(const Tensor& self, const Tensor& other) {
  const ScalarType dtype = floating_dtype(require_real(promoted_dtype(self, other)));
  const Tensor product = self.to(dtype) * other.to(dtype).log();
  return rush::where((self == 0) & ~other.isnan(), 0, product);
}
Tensor xlogy(const Tensor& self, const Scalar& other) { return self.xlogy(number(other)); }
Tensor xlogy(const Scalar& self, const Tensor& other) { return number(self).xlogy(other); }

}  // namespace rush::composite
