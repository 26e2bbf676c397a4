#include <optional>
#include <string_view>

#include "backends/cuda/pointwise/kernel.h"
#include "kernels/acos.h"
#include "kernels/acosh.h"
#include "kernels/add.h"
#include "kernels/addcdiv.h"
#include "kernels/addcmul.h"
#include "kernels/asin.h"
#include "kernels/asinh.h"
#include "kernels/atan.h"
#include "kernels/atan2.h"
#include "kernels/atanh.h"
#include "kernels/cos.h"
#include "kernels/cosh.h"
#include "kernels/div.h"
#include "kernels/erf.h"
#include "kernels/erfc.h"
#include "kernels/exp.h"
#include "kernels/exp2.h"
#include "kernels/expm1.h"
#include "kernels/fmod.h"
#include "kernels/gcd.h"
#include "kernels/hypot.h"
#include "kernels/lcm.h"
#include "kernels/lerp.h"
#include "kernels/log.h"
#include "kernels/log10.h"
#include "kernels/log1p.h"
#include "kernels/log2.h"
#include "kernels/mul.h"
#include "kernels/pow.h"
#include "kernels/reciprocal.h"
#include "kernels/remainder.h"
#include "kernels/rsqrt.h"
#include "kernels/sin.h"
#include "kernels/sinh.h"
#include "kernels/sqrt.h"
#include "kernels/sub.h"
#include "kernels/tan.h"
#include "kernels/tanh.h"
#include "ops/pointwise/cast_number.h"

namespace rush::cuda_backend {
namespace {

using namespace formulas;

void sub(const TensorBase& self, const TensorBase& other, const Scalar& alpha,
         const TensorBase& out) {
  pointwise<Add>(self, other, -alpha, out);
}

void div_with_rounding(const TensorBase& self, const TensorBase& other,
                       std::optional<std::string_view> mode, const TensorBase& out) {
  if (!mode) return pointwise<Div>(self, other, out);
  if (mode == "floor") return pointwise<FlooredDiv>(self, other, out);
  if (!isReducedFloatingType(out.dtype()) || other.numel() == 1) {
    return pointwise<TruncatedDiv>(self, other, out);
  }
  // The quotient is rounded to the half type first, which may make it the next whole number.
  pointwise<Div>(self, other, out);
  pointwise<Trunc>(out, out);
}

void lcm(const TensorBase& self, const TensorBase& other, const TensorBase& out) {
  pointwise<Lcm>(self, other, out);
  // The kernel computes in int64, but in int32 a product wraps before it loses its sign.
  if (out.dtype() == kInt) pointwise<Abs>(out, out);
}

void pow_of_number(const TensorBase& self, const Scalar& exponent, const TensorBase& out) {
  if (exponent.equal(2)) return pointwise<Mul>(self, self, out);
  if (exponent.equal(0)) return pointwise<One>(self, out);
  if (exponent.equal(1)) return pointwise<Identity>(self, out);
  if (isIntegralType(out.dtype(), /*include_bool=*/true)) {
    return pointwise<Pow>(self, exponent, out);
  }
  if (exponent.equal(3)) return pointwise<Cube>(self, out);
  if (exponent.equal(0.5)) return pointwise<Sqrt>(self, out);
  if (exponent.equal(-0.5)) return pointwise<Rsqrt>(self, out);
  if (exponent.equal(-1)) return pointwise<Reciprocal>(self, out);
  if (exponent.equal(-2)) return pointwise<InverseSquare>(self, out);
  pointwise<Pow>(self, cast_number(exponent, out.dtype()), out);
}

}  // namespace

void register_arithmetic_kernels() {
  kernels::add_Tensor.set(kCUDA, pointwise<Add>);
  kernels::sub_Tensor.set(kCUDA, sub);
  kernels::mul_Tensor.set(kCUDA, pointwise<Mul>);
  kernels::div_Tensor.set(kCUDA, pointwise<Div>);
  kernels::div_Tensor_mode.set(kCUDA, div_with_rounding);
  kernels::fmod_Tensor.set(kCUDA, pointwise<Fmod>);
  kernels::remainder_Tensor.set(kCUDA, pointwise<Remainder>);
  kernels::gcd.set(kCUDA, pointwise<Gcd>);
  kernels::lcm.set(kCUDA, lcm);
  kernels::pow_Tensor_Tensor.set(kCUDA, pointwise<Pow>);
  kernels::pow_Tensor_Scalar.set(kCUDA, pow_of_number);
  kernels::reciprocal.set(kCUDA, pointwise<Reciprocal>);
  kernels::sqrt.set(kCUDA, pointwise<Sqrt>);
  kernels::rsqrt.set(kCUDA, pointwise<Rsqrt>);
  kernels::lerp_Scalar.set(kCUDA, pointwise<Lerp>);
  kernels::lerp_Tensor.set(kCUDA, pointwise<Lerp>);
  kernels::addcmul.set(kCUDA, pointwise<Addcmul>);
  kernels::addcdiv.set(kCUDA, pointwise<Addcdiv>);
  kernels::exp.set(kCUDA, pointwise<Exp>);
  kernels::exp2.set(kCUDA, pointwise<Exp2>);
  kernels::expm1.set(kCUDA, pointwise<Expm1>);
  kernels::log.set(kCUDA, pointwise<Log>);
  kernels::log2.set(kCUDA, pointwise<Log2>);
  kernels::log10.set(kCUDA, pointwise<Log10>);
  kernels::log1p.set(kCUDA, pointwise<Log1p>);
  kernels::sin.set(kCUDA, pointwise<Sin>);
  kernels::cos.set(kCUDA, pointwise<Cos>);
  kernels::tan.set(kCUDA, pointwise<Tan>);
  kernels::asin.set(kCUDA, pointwise<Asin>);
  kernels::acos.set(kCUDA, pointwise<Acos>);
  kernels::atan.set(kCUDA, pointwise<Atan>);
  kernels::sinh.set(kCUDA, pointwise<Sinh>);
  kernels::cosh.set(kCUDA, pointwise<Cosh>);
  kernels::tanh.set(kCUDA, pointwise<Tanh>);
  kernels::asinh.set(kCUDA, pointwise<Asinh>);
  kernels::acosh.set(kCUDA, pointwise<Acosh>);
  kernels::atanh.set(kCUDA, pointwise<Atanh>);
  kernels::erf.set(kCUDA, pointwise<Erf>);
  kernels::erfc.set(kCUDA, pointwise<Erfc>);
  kernels::atan2.set(kCUDA, pointwise<Atan2>);
  kernels::hypot.set(kCUDA, pointwise<Hypot>);
}

}  // namespace rush::cuda_backend
