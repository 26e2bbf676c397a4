#include "ops/pointwise/gradients.h"

#include <rushlight/ops/imag.h>
#include <rushlight/ops/real.h>
#include <rushlight/ops/where.h>
#include <rushlight/tensor_operators.h>

namespace rush::gradients {
namespace {

// All of the gradient, half of it where `is_tied`, and none where `is_beaten`.
Tensor share(const Tensor& grad, const Tensor& is_beaten, const Tensor& is_tied) {
  return rush::where(is_beaten, 0, rush::where(is_tied, grad / 2, grad));
}

}  // namespace

Tensor times(const Tensor& grad, const Scalar& factor) {
  return factor.equal(1) ? grad : grad * factor.conj();
}

Tensor times_minus(const Tensor& grad, const Scalar& factor) { return -times(grad, factor); }

Tensor over(const Tensor& dividend, const Tensor& divisor) {
  const Tensor is_zero = divisor == 0;
  return rush::where(is_zero, 0, dividend / rush::where(is_zero, 1, divisor));
}

// Two divisions, as the divisor's square may overflow.
Tensor of_divisor(const Tensor& grad, const Tensor& dividend, const Tensor& divisor) {
  return -grad * (dividend / divisor / divisor).conj();
}

Tensor of_base(const Tensor& grad, const Tensor& base, const Scalar& exponent) {
  if (exponent.equal(0)) return {};
  if (exponent.equal(2)) return grad * (base * 2).conj();
  const Complex<double> value = exponent.toComplexDouble();
  const Scalar lowered = exponent.isComplex()
                             ? Scalar(Complex<double>(value.real() - 1, value.imag()))
                             : Scalar(value.real() - 1);
  return grad * (base.pow(lowered) * exponent).conj();
}

Tensor of_base(const Tensor& grad, const Tensor& base, const Tensor& exponent) {
  const Tensor y = exponent.to(grad.dtype());
  return rush::where(y == 0, 0, grad * (y * base.pow(y - 1)).conj());
}

// The powers of 0 are constant for positive exponents, and 0 counts among those.
Tensor of_exponent(const Tensor& grad, const Tensor& base, const Tensor& exponent,
                   const Tensor& power) {
  const Tensor is_flat = (base == 0) & (rush::real(exponent) >= 0) & exponent.isreal();
  return grad * (power * rush::where(is_flat, 1, base.to(power.dtype())).log()).conj();
}

// At 0, the tangent of the slope gives the right second derivative too.
Tensor sinc_slope(const Tensor& x) {
  using std::numbers::pi;
  return rush::where(x == 0, x * (-pi * pi / 3), over((x * pi).cos() - x.sinc(), x));
}

// The root of the product would lie on the wrong branch in the left half of the plane.
Tensor acosh_slope(const Tensor& x) {
  return x.is_complex() ? (x + 1).rsqrt() * (x - 1).rsqrt() : (x.square() - 1).rsqrt();
}

Tensor of_phase(const Tensor& grad, const Tensor& z) {
  return over(grad * Complex<double>(0, 1), z.conj());
}

Tensor of_direction(const Tensor& grad, const Tensor& z) {
  if (!z.is_complex()) return {};
  return of_phase(rush::imag(grad * z.sgn().conj()), z);
}

Tensor of_larger(const Tensor& grad, const Tensor& x, const Tensor& rival) {
  return share(grad, x < rival, x == rival);
}

Tensor of_clamped(const Tensor& grad, const Tensor& x, const std::optional<Scalar>& min,
                  const std::optional<Scalar>& max) {
  if (min && max) return rush::where((x > *min) & (x < *max), grad, 0);
  return rush::where(min ? x > *min : x < *max, grad, 0);
}

// Where all three are equal, `x` takes everything.
Tensor of_clamped(const Tensor& grad, const Tensor& x, const Tensor& min, const Tensor& max) {
  if (!max.defined()) return of_larger(grad, x, min);
  if (!min.defined()) return of_larger(grad, max, x);
  return share(grad, (x < min) | (x > max), (x == min) ^ (x == max));
}

Tensor of_lower_bound(const Tensor& grad, const Tensor& x, const Tensor& min, const Tensor& max) {
  if (!max.defined()) return of_larger(grad, min, x);
  return share(grad, ~((x <= min) & (min <= max) & (x < max)), x == min);
}

// Where the bounds cross, the upper one is the result.
Tensor of_upper_bound(const Tensor& grad, const Tensor& x, const Tensor& min, const Tensor& max) {
  if (!min.defined()) return of_larger(grad, x, max);
  const Tensor is_tied = (x == max) & (min < max);
  return share(grad, ~((x > max) | (min > max) | is_tied), is_tied);
}

}  // namespace rush::gradients
