// The overloads that take a number in place of one of two tensors.

#include <rushlight/ops/special_chebyshev_polynomial_t.h>
#include <rushlight/ops/special_chebyshev_polynomial_u.h>
#include <rushlight/ops/special_chebyshev_polynomial_v.h>
#include <rushlight/ops/special_chebyshev_polynomial_w.h>
#include <rushlight/ops/special_hermite_polynomial_h.h>
#include <rushlight/ops/special_hermite_polynomial_he.h>
#include <rushlight/ops/special_laguerre_polynomial_l.h>
#include <rushlight/ops/special_legendre_polynomial_p.h>
#include <rushlight/ops/special_shifted_chebyshev_polynomial_t.h>
#include <rushlight/ops/special_shifted_chebyshev_polynomial_u.h>
#include <rushlight/ops/special_shifted_chebyshev_polynomial_v.h>
#include <rushlight/ops/special_shifted_chebyshev_polynomial_w.h>
#include <rushlight/ops/special_xlog1py.h>
#include <rushlight/ops/special_xlogy.h>
#include <rushlight/ops/special_zeta.h>

#include "ops/pointwise/number.h"

namespace rush::composite {

Tensor special_xlog1py(const Scalar& self, const Tensor& other) {
  return rush::special_xlog1py(number(self), other);
}
Tensor special_xlog1py(const Tensor& self, const Scalar& other) {
  return rush::special_xlog1py(self, number(other));
}
Tensor special_zeta(const Scalar& self, const Tensor& other) {
  return rush::special_zeta(number(self), other);
}
Tensor special_zeta(const Tensor& self, const Scalar& other) {
  return rush::special_zeta(self, number(other));
}
Tensor special_chebyshev_polynomial_t(const Scalar& x, const Tensor& n) {
  return rush::special_chebyshev_polynomial_t(number(x), n);
}
Tensor special_chebyshev_polynomial_t(const Tensor& x, const Scalar& n) {
  return rush::special_chebyshev_polynomial_t(x, number(n));
}
Tensor special_chebyshev_polynomial_u(const Scalar& x, const Tensor& n) {
  return rush::special_chebyshev_polynomial_u(number(x), n);
}
Tensor special_chebyshev_polynomial_u(const Tensor& x, const Scalar& n) {
  return rush::special_chebyshev_polynomial_u(x, number(n));
}
Tensor special_chebyshev_polynomial_v(const Scalar& x, const Tensor& n) {
  return rush::special_chebyshev_polynomial_v(number(x), n);
}
Tensor special_chebyshev_polynomial_v(const Tensor& x, const Scalar& n) {
  return rush::special_chebyshev_polynomial_v(x, number(n));
}
Tensor special_chebyshev_polynomial_w(const Scalar& x, const Tensor& n) {
  return rush::special_chebyshev_polynomial_w(number(x), n);
}
Tensor special_chebyshev_polynomial_w(const Tensor& x, const Scalar& n) {
  return rush::special_chebyshev_polynomial_w(x, number(n));
}
Tensor special_shifted_chebyshev_polynomial_t(const Scalar& x, const Tensor& n) {
  return rush::special_shifted_chebyshev_polynomial_t(number(x), n);
}
Tensor special_shifted_chebyshev_polynomial_t(const Tensor& x, const Scalar& n) {
  return rush::special_shifted_chebyshev_polynomial_t(x, number(n));
}
Tensor special_shifted_chebyshev_polynomial_u(const Scalar& x, const Tensor& n) {
  return rush::special_shifted_chebyshev_polynomial_u(number(x), n);
}
Tensor special_shifted_chebyshev_polynomial_u(const Tensor& x, const Scalar& n) {
  return rush::special_shifted_chebyshev_polynomial_u(x, number(n));
}
Tensor special_shifted_chebyshev_polynomial_v(const Scalar& x, const Tensor& n) {
  return rush::special_shifted_chebyshev_polynomial_v(number(x), n);
}
Tensor special_shifted_chebyshev_polynomial_v(const Tensor& x, const Scalar& n) {
  return rush::special_shifted_chebyshev_polynomial_v(x, number(n));
}
Tensor special_shifted_chebyshev_polynomial_w(const Scalar& x, const Tensor& n) {
  return rush::special_shifted_chebyshev_polynomial_w(number(x), n);
}
Tensor special_shifted_chebyshev_polynomial_w(const Tensor& x, const Scalar& n) {
  return rush::special_shifted_chebyshev_polynomial_w(x, number(n));
}
Tensor special_hermite_polynomial_h(const Scalar& x, const Tensor& n) {
  return rush::special_hermite_polynomial_h(number(x), n);
}
Tensor special_hermite_polynomial_h(const Tensor& x, const Scalar& n) {
  return rush::special_hermite_polynomial_h(x, number(n));
}
Tensor special_hermite_polynomial_he(const Scalar& x, const Tensor& n) {
  return rush::special_hermite_polynomial_he(number(x), n);
}
Tensor special_hermite_polynomial_he(const Tensor& x, const Scalar& n) {
  return rush::special_hermite_polynomial_he(x, number(n));
}
Tensor special_laguerre_polynomial_l(const Scalar& x, const Tensor& n) {
  return rush::special_laguerre_polynomial_l(number(x), n);
}
Tensor special_laguerre_polynomial_l(const Tensor& x, const Scalar& n) {
  return rush::special_laguerre_polynomial_l(x, number(n));
}
Tensor special_legendre_polynomial_p(const Scalar& x, const Tensor& n) {
  return rush::special_legendre_polynomial_p(number(x), n);
}
Tensor special_legendre_polynomial_p(const Tensor& x, const Scalar& n) {
  return rush::special_legendre_polynomial_p(x, number(n));
}
Tensor special_xlogy(const Scalar& self, const Tensor& other) {
  return rush::special_xlogy(number(self), other);
}
Tensor special_xlogy(const Tensor& self, const Scalar& other) {
  return rush::special_xlogy(self, number(other));
}

}  // namespace rush::composite
