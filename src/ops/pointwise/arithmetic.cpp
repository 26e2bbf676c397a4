#include <rushlight/tensor_operators.h>

#include "ops/pointwise/number.h"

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

Tensor copysign(const Tensor& self, const Scalar& other) { return self.copysign(number(other)); }

}  // namespace rush::composite
