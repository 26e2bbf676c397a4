#include <rushlight/ops/where.h>
#include <rushlight/tensor_operators.h>

#include "core/type_promotion.h"
#include "core/visit_dtype.h"
#include "ops/pointwise/number.h"
#include "ops/pointwise/pointwise_spec.h"

namespace rush {

Tensor operator-(const Scalar& a, const Tensor& b) { return number(a) - b; }
Tensor operator/(const Scalar& a, const Tensor& b) { return number(a) / b; }
Tensor operator%(const Scalar& a, const Tensor& b) { return number(a) % b; }

}  // namespace rush

namespace rush::composite {

Tensor add(const Tensor& self, const Scalar& other, const Scalar& alpha) {
  return self.add(number(other), alpha);
}
void add_(const Tensor& self, const Scalar& other, const Scalar& alpha) {
  self.add_(number(other), alpha);
}
Tensor sub(const Tensor& self, const Scalar& other, const Scalar& alpha) {
  return self.sub(number(other), alpha);
}
void sub_(const Tensor& self, const Scalar& other, const Scalar& alpha) {
  self.sub_(number(other), alpha);
}
Tensor rsub(const Tensor& self, const Tensor& other, const Scalar& alpha) {
  return other.sub(self, alpha);
}
Tensor rsub(const Tensor& self, const Scalar& other, const Scalar& alpha) {
  return number(other).sub(self, alpha);
}

Tensor mul(const Tensor& self, const Scalar& other) { return self * number(other); }
void mul_(const Tensor& self, const Scalar& other) { self *= number(other); }

Tensor div(const Tensor& self, const Scalar& other) { return self / number(other); }
void div_(const Tensor& self, const Scalar& other) { self /= number(other); }
Tensor div(const Tensor& self, const Scalar& other, std::optional<std::string_view> rounding_mode) {
  return self.div(number(other), rounding_mode);
}
Tensor true_divide(const Tensor& self, const Tensor& other) { return self / other; }
Tensor true_divide(const Tensor& self, const Scalar& other) { return self / other; }
Tensor floor_divide(const Tensor& self, const Tensor& other) { return self.div(other, "floor"); }
Tensor floor_divide(const Tensor& self, const Scalar& other) { return self.div(other, "floor"); }
Tensor remainder(const Tensor& self, const Scalar& other) { return self % number(other); }
Tensor remainder(const Scalar& self, const Tensor& other) { return number(self) % other; }
Tensor fmod(const Tensor& self, const Scalar& other) { return self.fmod(number(other)); }

Tensor pow(const Scalar& self, const Tensor& exponent) {
  return number(self).pow(exponent).contiguous();
}
Tensor square(const Tensor& self) { return self.pow(2); }
Tensor sgn(const Tensor& self) { return self.sign(); }
Tensor copysign(const Tensor& self, const Scalar& other) { return self.copysign(number(other)); }

Tensor frac(const Tensor& self) {
  require_floating(self.dtype());
  return self - self.trunc();
}

Tensor logit(const Tensor& self, std::optional<double> eps) {
  Tensor p = self.to(compute_dtype(floating_dtype(self.dtype())));
  if (eps.has_value() && *eps >= 0) p = rush::where(p < *eps, *eps, p.clamp_max(1 - *eps));
  return (p / (1 - p)).log().to(floating_dtype(self.dtype()));
}

Tensor logaddexp(const Tensor& self, const Tensor& other) {
  const ScalarType dtype = require_floating(promoted_dtype(self, other));
  const Tensor a = self.to(compute_dtype(dtype));
  const Tensor b = other.to(compute_dtype(dtype));
  // Equal infinities are no distance apart, though their difference is NaN.
  const Tensor distance = rush::where(a == b, 0, (a - b).abs());
  return (a.maximum(b) + (-distance).exp().log1p()).to(dtype);
}

Tensor xlogy(const Tensor& self, const Tensor& other) {
  const ScalarType dtype = floating_dtype(promoted_dtype(self, other));
  const Tensor product = self.to(dtype) * other.to(dtype).log();
  return rush::where((self == 0) & ~other.isnan(), 0, product);
}

}  // namespace rush::composite
