#include <cmath>

#include "backends/vulkan/kernels/pointwise.h"
#include "kernels/abs.h"
#include "kernels/ceil.h"
#include "kernels/copysign.h"
#include "kernels/floor.h"
#include "kernels/frexp.h"
#include "kernels/ldexp.h"
#include "kernels/nan_to_num.h"
#include "kernels/neg.h"
#include "kernels/round.h"
#include "kernels/sign.h"
#include "kernels/signbit.h"
#include "kernels/trunc.h"

namespace rush::vulkan_backend {
namespace {

void signbit(const TensorBase& self, const TensorBase& out) {
  give(out, Term(kHasSign, {operand(self, self.dtype())}));
}

// One of the factors is 1: powers of ten are exact, and their reciprocals are not.
Term round_scaled(const Term& x, const Term& up, const Term& down) {
  return Term(kRound, {x * up / down}) * down / up;
}

void round_to_decimals(const TensorBase& self, int64_t decimals, const TensorBase& out) {
  const Scalar power = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  const Scalar one = 1;
  pointwise<round_scaled>(self, decimals > 0 ? power : one, decimals > 0 ? one : power, out);
}

void nan_to_num(const TensorBase& self, std::optional<double> nan, std::optional<double> posinf,
                std::optional<double> neginf, const TensorBase& out) {
  const Term x = operand(self, out.dtype());
  if (!self.is_floating_point()) return give(out, x);
  const double largest = visit_floating(
      self.dtype(), []<class T>() -> double { return std::numeric_limits<T>::max(); });
  const Term below = where(equal(x, -kInfinity), neginf.value_or(-largest), x);
  const Term finite = where(equal(x, kInfinity), posinf.value_or(largest), below);
  give(out, where(is_nan(x), nan.value_or(0), finite));
}

void split_exponent(const TensorBase& self, const TensorBase& mantissa,
                    const TensorBase& exponent) {
  const Term power(kExponent, {self});
  assign({{exponent, power}, {mantissa, Term(kLdexp, {self, -power})}});
}

// The exponent must not be rounded to a half type.
void add_to_exponent(const TensorBase& self, const TensorBase& exponent, const TensorBase& out) {
  const ScalarType dtype = compute_dtype(out.dtype());
  give(out, Term(kLdexp, {operand(self, dtype), operand(exponent, dtype)}));
}

bool has_whole_exponent(const TensorBase& self, const TensorBase& exponent) {
  return self.is_floating_point() && isIntegralType(exponent.dtype(), /*include_bool=*/true);
}

}  // namespace

void register_sign_and_rounding_kernels() {
  kernels::neg.set(kVulkan, pointwise<kNegate>);
  kernels::abs.set(kVulkan, pointwise<kAbs>);
  kernels::sign.set(kVulkan, pointwise<kSign>);
  kernels::signbit.set(kVulkan, signbit);
  kernels::copysign_Tensor.set(kVulkan, pointwise<kCopysign>);
  kernels::floor.set(kVulkan, pointwise<kFloor>);
  kernels::ceil.set(kVulkan, pointwise<kCeil>);
  kernels::trunc.set(kVulkan, pointwise<kTrunc>);
  kernels::round.set(kVulkan, pointwise<kRound>);
  kernels::round_decimals.set(kVulkan, round_to_decimals);
  kernels::nan_to_num.set(kVulkan, nan_to_num);
  kernels::frexp_Tensor.set(kVulkan, split_exponent);
  kernels::ldexp_Tensor.set(kVulkan, add_to_exponent, has_whole_exponent);
}

}  // namespace rush::vulkan_backend
