#include "backends/vulkan/kernels/pointwise.h"
#include "backends/vulkan/primitives/requirements.h"
#include "core/check.h"
#include "kernels/add.h"
#include "kernels/addcdiv.h"
#include "kernels/addcmul.h"
#include "kernels/div.h"
#include "kernels/fmod.h"
#include "kernels/gcd.h"
#include "kernels/lcm.h"
#include "kernels/lerp.h"
#include "kernels/mul.h"
#include "kernels/pow.h"
#include "kernels/reciprocal.h"
#include "kernels/remainder.h"
#include "kernels/rsqrt.h"
#include "kernels/sqrt.h"
#include "kernels/sub.h"

namespace rush::vulkan_backend {
namespace {

template <int kStep>
void add_or_subtract(const TensorBase& self, const TensorBase& other, const Scalar& alpha,
                     const TensorBase& out) {
  if (alpha.equal(1)) return pointwise<kStep>(self, other, out);
  pointwise<kMultiplyAdd>(self, other, kStep == kAdd ? alpha : -alpha, out);
}

template <int kStep>
void scale(const TensorBase& self, const TensorBase& other, const TensorBase& out) {
  give(out, Term(kStep, {operand(self, out.dtype()), factor(other, out.dtype())}));
}

void check_divisor(const TensorBase& divisor, const TensorBase& out) {
  constexpr std::string_view kMessage = "ZeroDivisionError: an integer was divided by zero";
  if (out.is_floating_point() || out.numel() == 0) return;
  const Term whole = operand(divisor, out.dtype());
  if (!divisor.is_cpu()) return require(whole, kMessage);
  if (whole.node().constant.equal(0)) throw Error(std::string(kMessage));
}

void div_with_rounding(const TensorBase& self, const TensorBase& other,
                       std::optional<std::string_view> mode, const TensorBase& out) {
  if (!mode) return scale<kDivide>(self, other, out);
  check_divisor(other, out);
  if (mode == "floor") return scale<kFlooredQuotient>(self, other, out);
  if (!isReducedFloatingType(out.dtype()) || other.numel() == 1) {
    return scale<kTruncatedQuotient>(self, other, out);
  }
  // The quotient is rounded to the half type first, which may make it the next whole number.
  give(out, trunc((operand(self, out.dtype()) / operand(other, out.dtype())).to(out.dtype())));
}

template <int kStep>
void rest_of_division(const TensorBase& self, const TensorBase& other, const TensorBase& out) {
  check_divisor(other, out);
  pointwise<kStep>(self, other, out);
}

void lcm(const TensorBase& self, const TensorBase& other, const TensorBase& out) {
  const Term a = operand(self, out.dtype());
  const Term b = operand(other, out.dtype());
  const Term product = quotient(a, Term(kGcd, {a, b})) * b;
  // In int32 a product wraps before it loses its sign.
  give(out, abs(out.dtype() == kInt ? product.to(kInt) : product));
}

Term power_of(const Term& x, const Scalar& exponent, ScalarType dtype) {
  if (exponent.equal(0)) return Term(1).to(dtype);
  if (exponent.equal(1)) return x;
  if (exponent.equal(2)) return x * x;
  if (exponent.equal(3)) return x * x * x;
  if (!isFloatingType(dtype)) return pow(x, operand(exponent, dtype));
  if (exponent.equal(0.5)) return sqrt(x);
  if (exponent.equal(-0.5)) return 1 / sqrt(x);
  if (exponent.equal(-1)) return 1 / x;
  if (exponent.equal(-2)) return 1 / (x * x);
  return pow(x, Term(exponent).to(dtype));
}

void pow_of_number(const TensorBase& self, const Scalar& exponent, const TensorBase& out) {
  give(out, power_of(operand(self, out.dtype()), exponent, out.dtype()));
}

Term reciprocal(const Term& x) { return 1 / x; }
Term rsqrt(const Term& x) { return 1 / sqrt(x); }

// It starts from the nearer end, so that both ends are met exactly.
Term lerp(const Term& start, const Term& end, const Term& weight) {
  const Term gap = end - start;
  return where(abs(weight) < 0.5, multiply_add(start, weight, gap),
               multiply_add(end, weight - 1, gap));
}

Term addcmul(const Term& x, const Term& a, const Term& b, const Term& value) {
  return multiply_add(x, value * a, b);
}

Term addcdiv(const Term& x, const Term& a, const Term& b, const Term& value) {
  return x + value * a / b;
}

}  // namespace

void register_arithmetic_kernels() {
  kernels::add_Tensor.set(kVulkan, add_or_subtract<kAdd>);
  kernels::sub_Tensor.set(kVulkan, add_or_subtract<kSubtract>);
  kernels::mul_Tensor.set(kVulkan, scale<kMultiply>);
  kernels::div_Tensor.set(kVulkan, scale<kDivide>);
  kernels::div_Tensor_mode.set(kVulkan, div_with_rounding);
  kernels::fmod_Tensor.set(kVulkan, rest_of_division<kFmod>);
  kernels::remainder_Tensor.set(kVulkan, rest_of_division<kRemainder>);
  kernels::gcd.set(kVulkan, pointwise<kGcd>);
  kernels::lcm.set(kVulkan, lcm);
  kernels::pow_Tensor_Tensor.set(kVulkan, pointwise<kPow>);
  kernels::pow_Tensor_Scalar.set(kVulkan, pow_of_number);
  kernels::reciprocal.set(kVulkan, pointwise<reciprocal>);
  kernels::sqrt.set(kVulkan, pointwise<kSqrt>);
  kernels::rsqrt.set(kVulkan, pointwise<rsqrt>);
  kernels::lerp_Scalar.set(kVulkan, pointwise<lerp>);
  kernels::lerp_Tensor.set(kVulkan, pointwise<lerp>);
  kernels::addcmul.set(kVulkan, pointwise<addcmul>);
  kernels::addcdiv.set(kVulkan, pointwise<addcdiv>);
}

}  // namespace rush::vulkan_backend
