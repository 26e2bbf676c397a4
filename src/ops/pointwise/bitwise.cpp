#include <rushlight/tensor_operators.h>

#include "ops/pointwise/number.h"

namespace rush::composite {

Tensor logical_not(const Tensor& self) { return self == false; }

Tensor bitwise_and(const Tensor& self, const Scalar& other) { return self & number(other); }
Tensor bitwise_and(const Scalar& self, const Tensor& other) { return number(self) & other; }
Tensor bitwise_or(const Tensor& self, const Scalar& other) { return self | number(other); }
Tensor bitwise_or(const Scalar& self, const Tensor& other) { return number(self) | other; }
Tensor bitwise_xor(const Tensor& self, const Scalar& other) { return self ^ number(other); }
Tensor bitwise_xor(const Scalar& self, const Tensor& other) { return number(self) ^ other; }
Tensor bitwise_left_shift(const Tensor& self, const Scalar& other) { return self << number(other); }
Tensor bitwise_left_shift(const Scalar& self, const Tensor& other) { return number(self) << other; }
Tensor bitwise_right_shift(const Tensor& self, const Scalar& other) {
  return self >> number(other);
}
Tensor bitwise_right_shift(const Scalar& self, const Tensor& other) {
  return number(self) >> other;
}

Tensor __and__(const Tensor& self, const Tensor& other) { return self & other; }
Tensor __and__(const Tensor& self, const Scalar& other) { return self & other; }
Tensor __or__(const Tensor& self, const Tensor& other) { return self | other; }
Tensor __or__(const Tensor& self, const Scalar& other) { return self | other; }
Tensor __xor__(const Tensor& self, const Tensor& other) { return self ^ other; }
Tensor __xor__(const Tensor& self, const Scalar& other) { return self ^ other; }
Tensor __lshift__(const Tensor& self, const Tensor& other) { return self << other; }
Tensor __lshift__(const Tensor& self, const Scalar& other) { return self << other; }
Tensor __rshift__(const Tensor& self, const Tensor& other) { return self >> other; }
Tensor __rshift__(const Tensor& self, const Scalar& other) { return self >> other; }

void __iand__(const Tensor& self, const Tensor& other) { self &= other; }
void __iand__(const Tensor& self, const Scalar& other) { self &= other; }
void __ior__(const Tensor& self, const Tensor& other) { self |= other; }
void __ior__(const Tensor& self, const Scalar& other) { self |= other; }
void __ixor__(const Tensor& self, const Tensor& other) { self ^= other; }
void __ixor__(const Tensor& self, const Scalar& other) { self ^= other; }
void __ilshift__(const Tensor& self, const Tensor& other) { self <<= other; }
void __ilshift__(const Tensor& self, const Scalar& other) { self <<= other; }
void __irshift__(const Tensor& self, const Tensor& other) { self >>= other; }
void __irshift__(const Tensor& self, const Scalar& other) { self >>= other; }

}  // namespace rush::composite
