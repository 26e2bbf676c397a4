#include <rushlight/tensor.h>

namespace rush::composite {

void absolute_(const Tensor& self) { self.abs_(); }
Tensor absolute(const Tensor& self) { return self.abs(); }
Tensor negative(const Tensor& self) { return self.neg(); }
Tensor fix(const Tensor& self) { return self.trunc(); }
Tensor arcsin(const Tensor& self) { return self.asin(); }
Tensor arccos(const Tensor& self) { return self.acos(); }
Tensor arctan(const Tensor& self) { return self.atan(); }
Tensor arcsinh(const Tensor& self) { return self.asinh(); }
Tensor arccosh(const Tensor& self) { return self.acosh(); }
Tensor arctanh(const Tensor& self) { return self.atanh(); }
Tensor arctan2(const Tensor& self, const Tensor& other) { return self.atan2(other); }

Tensor subtract(const Tensor& self, const Tensor& other, const Scalar& alpha) {
  return self.sub(other, alpha);
}
Tensor subtract(const Tensor& self, const Scalar& other, const Scalar& alpha) {
  return self.sub(other, alpha);
}
Tensor multiply(const Tensor& self, const Tensor& other) { return self.mul(other); }
Tensor multiply(const Tensor& self, const Scalar& other) { return self.mul(other); }
Tensor divide(const Tensor& self, const Tensor& other) { return self.div(other); }
Tensor divide(const Tensor& self, const Scalar& other) { return self.div(other); }
Tensor divide(const Tensor& self, const Tensor& other,
              std::optional<std::string_view> rounding_mode) {
  return self.div(other, rounding_mode);
}
Tensor divide(const Tensor& self, const Scalar& other,
              std::optional<std::string_view> rounding_mode) {
  return self.div(other, rounding_mode);
}

Tensor not_equal(const Tensor& self, const Tensor& other) { return self.ne(other); }
Tensor not_equal(const Tensor& self, const Scalar& other) { return self.ne(other); }
Tensor less(const Tensor& self, const Tensor& other) { return self.lt(other); }
Tensor less(const Tensor& self, const Scalar& other) { return self.lt(other); }
Tensor less_equal(const Tensor& self, const Tensor& other) { return self.le(other); }
Tensor less_equal(const Tensor& self, const Scalar& other) { return self.le(other); }
Tensor greater(const Tensor& self, const Tensor& other) { return self.gt(other); }
Tensor greater(const Tensor& self, const Scalar& other) { return self.gt(other); }
Tensor greater_equal(const Tensor& self, const Tensor& other) { return self.ge(other); }
Tensor greater_equal(const Tensor& self, const Scalar& other) { return self.ge(other); }

}  // namespace rush::composite
