// The elementary functions of complex numbers. Those with branch cuts follow Kahan, so the sign of
// a zero picks the side.

#include <numbers>

#include "backends/vulkan/complex/pointwise.h"
#include "backends/vulkan/kernels/support.h"
#include "kernels/acos.h"
#include "kernels/acosh.h"
#include "kernels/asin.h"
#include "kernels/asinh.h"
#include "kernels/atan.h"
#include "kernels/atanh.h"
#include "kernels/cos.h"
#include "kernels/cosh.h"
#include "kernels/exp.h"
#include "kernels/exp2.h"
#include "kernels/expm1.h"
#include "kernels/log.h"
#include "kernels/log10.h"
#include "kernels/log1p.h"
#include "kernels/log2.h"
#include "kernels/pow.h"
#include "kernels/rsqrt.h"
#include "kernels/sigmoid.h"
#include "kernels/silu.h"
#include "kernels/sin.h"
#include "kernels/sinh.h"
#include "kernels/sqrt.h"
#include "kernels/tan.h"
#include "kernels/tanh.h"

namespace rush::vulkan_backend {
namespace {

using Z = const ComplexTerm&;

Term sine(const Term& x) { return {kSin, {x}}; }
Term cosine(const Term& x) { return {kCos, {x}}; }
Term angle(const Term& y, const Term& x) { return {kAtan2, {y, x}}; }
Term with_sign(const Term& size, const Term& sign) { return {kCopysign, {size, sign}}; }
Term is_infinite(const Term& x) { return equal(abs(x), kInfinity); }

ComplexTerm times_i(Z z) { return {-z.imag, z.real}; }
ComplexTerm over_i(Z z) { return {z.imag, -z.real}; }

// `first` cos y + i `second` sin y. A zero `y` stays, even if `second` is infinite.
ComplexTerm turned(const Term& first, const Term& second, const Term& y) {
  return {first * cosine(y), where(equal(y, 0), with_sign(1, second), second) * sine(y)};
}

ComplexTerm sqrt_of(Z z) {
  const auto& [x, y] = z;
  const Term larger = sqrt(abs(x) / 2 + magnitude(z * 0.5));
  const Term smaller = abs(y) / (2 * larger);
  const ComplexTerm root{where(x >= 0, larger, smaller),
                         with_sign(where(x >= 0, smaller, larger), y)};
  return where(either(is_infinite(y), equal(larger, 0)), ComplexTerm{abs(y), y}, root);
}

ComplexTerm exp_of(Z z) {
  const Term length = exp(z.real);
  const Term has_no_angle = both(is_infinite(z.real), is_nan(z.imag * 0));
  return where(has_no_angle, ComplexTerm{length, where(equal(length, 0), 0, kNaN)},
               turned(length, length, z.imag));
}

// e^x cos y - 1 = expm1(x) cos y - 2 sin^2(y / 2), in which nothing cancels near zero.
ComplexTerm expm1_of(Z z) {
  const Term rise = sine(z.imag / 2);
  return {Term(kExpm1, {z.real}) * cosine(z.imag) - 2 * rise * rise, exp(z.real) * sine(z.imag)};
}

ComplexTerm log_of(Z z) { return {log(magnitude(z)), angle(z.imag, z.real)}; }

// |1 + z|^2 = 1 + x (2 + x) + y^2, so that a small z is never added to 1.
ComplexTerm log1p_of(Z z) {
  const auto& [x, y] = z;
  const ComplexTerm plain = log_of(z + 1);
  return {where(maximum(abs(x), abs(y)) < 0.5, log1p(x * (2 + x) + y * y) / 2, plain.real),
          plain.imag};
}

ComplexTerm sinh_of(Z z) { return turned({kSinh, {z.real}}, {kCosh, {z.real}}, z.imag); }
ComplexTerm cosh_of(Z z) { return turned({kCosh, {z.real}}, {kSinh, {z.real}}, z.imag); }

// (sinh x cosh x + i sin y cos y) / (sinh^2 x + cos^2 y), divided through by cosh^2 x so that
// nothing overflows.
ComplexTerm tanh_of(Z z) {
  const Term slope = tanh(z.real);
  const Term stretch(kCosh, {z.real});
  const Term across = cosine(z.imag) / stretch;
  const Term divisor = slope * slope + across * across;
  return where(is_infinite(z.real), ComplexTerm{slope, 0},
               ComplexTerm{slope / divisor, sine(z.imag) / stretch * across / divisor});
}

ComplexTerm asin_of(Z z) {
  const ComplexTerm less = sqrt_of(-z + 1);
  const ComplexTerm more = sqrt_of(z + 1);
  return {angle(z.real, (less * more).real), {kAsinh, {(conjugate(less) * more).imag}}};
}

ComplexTerm acosh_of(Z z) {
  const ComplexTerm less = sqrt_of(z + -1);
  const ComplexTerm more = sqrt_of(z + 1);
  return {{kAsinh, {(conjugate(less) * more).real}}, 2 * angle(less.imag, more.real)};
}

ComplexTerm acos_of(Z z) {
  const ComplexTerm root = acosh_of(z);
  return {abs(root.imag), with_sign(root.real, -z.imag)};
}

ComplexTerm atanh_of(Z z) {
  const Term x = abs(z.real);
  const Term y_squared = z.imag * z.imag;
  return {with_sign(log1p(4 * x / ((1 - x) * (1 - x) + y_squared)) / 4, z.real),
          angle(2 * z.imag, (1 - x) * (1 + x) - y_squared) / 2};
}

ComplexTerm sin_of(Z z) { return over_i(sinh_of(times_i(z))); }
ComplexTerm cos_of(Z z) { return cosh_of(times_i(z)); }
ComplexTerm tan_of(Z z) { return over_i(tanh_of(times_i(z))); }
ComplexTerm asinh_of(Z z) { return over_i(asin_of(times_i(z))); }
ComplexTerm atan_of(Z z) { return over_i(atanh_of(times_i(z))); }

ComplexTerm rsqrt_of(Z z) { return inverse(sqrt_of(z)); }
ComplexTerm exp2_of(Z z) { return exp_of(z * std::numbers::ln2); }
ComplexTerm log2_of(Z z) { return log_of(z) * std::numbers::log2e; }
ComplexTerm log10_of(Z z) { return log_of(z) * std::numbers::log10e; }
ComplexTerm sigmoid_of(Z z) { return inverse(exp_of(-z) + 1); }
ComplexTerm silu_of(Z z) { return z / (exp_of(-z) + 1); }

// The exponential magnifies the logarithm's rounding error.
ComplexTerm pow_of(Z base, Z exponent) {
  const ScalarType widest = widest_real_dtype();
  return exp_of(exponent.with_parts_of(widest) * log_of(base.with_parts_of(widest)));
}

ComplexTerm power_of(Z z, const Scalar& exponent, ScalarType dtype) {
  if (exponent.equal(0)) return {1, 0};
  if (exponent.equal(1)) return z;
  if (exponent.equal(2)) return z * z;
  if (exponent.equal(3)) return z * z * z;
  if (exponent.equal(0.5)) return sqrt_of(z);
  if (exponent.equal(-0.5)) return rsqrt_of(z);
  if (exponent.equal(-1)) return inverse(z);
  if (exponent.equal(-2)) return inverse(z * z);
  return pow_of(z, complex_operand(exponent, dtype));
}

void pow_of_number(const TensorBase& self, const Scalar& exponent, const TensorBase& out) {
  assign(out, power_of(complex_operand(self, out.dtype()), exponent, out.dtype()));
}

}  // namespace

void register_complex_elementary_kernels() {
  set_for_complex(kernels::sqrt, complex_pointwise<sqrt_of>);
  set_for_complex(kernels::exp, complex_pointwise<exp_of>);
  set_for_complex(kernels::exp2, complex_pointwise<exp2_of>);
  set_for_complex(kernels::expm1, complex_pointwise<expm1_of>);
  set_for_complex(kernels::log, complex_pointwise<log_of>);
  set_for_complex(kernels::log2, complex_pointwise<log2_of>);
  set_for_complex(kernels::log10, complex_pointwise<log10_of>);
  set_for_complex(kernels::log1p, complex_pointwise<log1p_of>);
  set_for_complex(kernels::sin, complex_pointwise<sin_of>);
  set_for_complex(kernels::cos, complex_pointwise<cos_of>);
  set_for_complex(kernels::tan, complex_pointwise<tan_of>);
  set_for_complex(kernels::asin, complex_pointwise<asin_of>);
  set_for_complex(kernels::acos, complex_pointwise<acos_of>);
  set_for_complex(kernels::atan, complex_pointwise<atan_of>);
  set_for_complex(kernels::sinh, complex_pointwise<sinh_of>);
  set_for_complex(kernels::cosh, complex_pointwise<cosh_of>);
  set_for_complex(kernels::tanh, complex_pointwise<tanh_of>);
  set_for_complex(kernels::asinh, complex_pointwise<asinh_of>);
  set_for_complex(kernels::acosh, complex_pointwise<acosh_of>);
  set_for_complex(kernels::atanh, complex_pointwise<atanh_of>);
  set_for_complex(kernels::rsqrt, complex_pointwise<rsqrt_of>);
  set_for_complex(kernels::sigmoid, complex_pointwise<sigmoid_of>);
  set_for_complex(kernels::silu, complex_pointwise<silu_of>);
  set_for_complex(kernels::pow_Tensor_Tensor, complex_pointwise<pow_of>);
  set_for_complex(kernels::pow_Tensor_Scalar, pow_of_number);
}

}  // namespace rush::vulkan_backend
