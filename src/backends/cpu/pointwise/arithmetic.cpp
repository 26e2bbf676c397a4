#include <optional>
#include <string_view>

#include "backends/cpu/copy.h"
#include "backends/cpu/pointwise/complex_loops.h"
#include "core/visit_dtype.h"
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
#include "ops/pointwise/arithmetic_formulas.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/pointwise/arithmetic.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/pointwise/elementary-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

using formulas::TruncatedDiv;

struct Add : formulas::Add {
  static constexpr auto* kComplex = &complex_loops::kAdd;
  static Floats vector(Floats a, Floats b, Floats alpha) { return hn::MulAdd(alpha, b, a); }
};

struct AddBools {
  static uint8_t scalar(uint8_t a, uint8_t b, uint8_t alpha) { return a | (alpha & b); }
};

void add(const TensorBase& self, const TensorBase& other, const Scalar& alpha,
         const TensorBase& out) {
  if (out.dtype() == kBool) return pointwise<AddBools>(self, other, Scalar(alpha.toBool()), out);
  pointwise<Add>(self, other, alpha, out);
}

void sub(const TensorBase& self, const TensorBase& other, const Scalar& alpha,
         const TensorBase& out) {
  pointwise<Add>(self, other, -alpha, out);
}

struct Mul : formulas::Mul {
  static constexpr auto* kComplex = &complex_loops::kMul;
  static Floats vector(Floats a, Floats b) { return hn::Mul(a, b); }
};

struct Div : formulas::Div {
  static constexpr auto* kComplex = &complex_loops::kDiv;
  static Floats vector(Floats a, Floats b) { return hn::Div(a, b); }
};

struct Fmod : formulas::Fmod, Costly {};

struct Remainder : formulas::Remainder, Costly {};

struct FlooredDiv : formulas::FlooredDiv, Costly {};

void div_with_rounding(const TensorBase& self, const TensorBase& other,
                       std::optional<std::string_view> mode, const TensorBase& out) {
  if (!mode) return pointwise<Div>(self, other, out);
  if (mode == "floor") return pointwise<FlooredDiv>(self, other, out);
  if (!isReducedFloatingType(out.dtype()) || other.numel() == 1) {
    return pointwise<TruncatedDiv>(self, other, out);
  }
  // PyTorch rounds the quotient to the half type first, which may make it the next whole number.
  pointwise<Div>(self, other, out);
  pointwise<TruncatedDiv>(out, Scalar(1), out);
}

struct Reciprocal : formulas::Reciprocal {
  static constexpr auto* kComplex = &complex_loops::kReciprocal;
  static Floats vector(Floats x) { return hn::Div(splat(1), x); }
};

struct Sqrt : formulas::Sqrt, Costly {
  static constexpr auto* kComplex = &complex_loops::kSqrt;
  static Floats vector(Floats x) { return hn::Sqrt(x); }
};

struct Rsqrt : formulas::Rsqrt, Costly {
  static constexpr auto* kComplex = &complex_loops::kRsqrt;
  static Floats vector(Floats x) { return hn::Div(splat(1), hn::Sqrt(x)); }
};

struct Cube : formulas::Cube {
  static constexpr auto* kComplex = &complex_loops::kCube;
  static Floats vector(Floats x) { return hn::Mul(hn::Mul(x, x), x); }
};

struct InverseSquare : formulas::InverseSquare {
  static constexpr auto* kComplex = &complex_loops::kInverseSquare;
  static Floats vector(Floats x) { return hn::Div(splat(1), hn::Mul(x, x)); }
};

struct Pow : formulas::Pow, Costly {
  static constexpr auto* kComplex = &complex_loops::kPow;
  static Floats vector(Floats base, Floats exponent) { return fast_pow(base, exponent); }
};

// `out` may be `self`, which a copy does not allow.
void copy_unless_same(const TensorBase& self, const TensorBase& out) {
  if (self.data_ptr() != out.data_ptr()) copy_elements(self, out);
}

struct PowOfNumber : Pow {
  static constexpr auto* kComplex = &complex_loops::kPowOfNumber;
};

void pow_of_number(const TensorBase& self, const Scalar& exponent, const TensorBase& out) {
  if (exponent.equal(2)) return pointwise<Mul>(self, self, out);
  if (isIntegralType(out.dtype(), /*include_bool=*/true)) {
    return pointwise<PowOfNumber>(self, exponent, out);
  }
  if (exponent.equal(0)) return fill_elements(out, 1);
  if (exponent.equal(1)) return copy_unless_same(self, out);
  if (exponent.equal(3)) return pointwise<Cube>(self, out);
  if (exponent.equal(0.5)) return pointwise<Sqrt>(self, out);
  if (exponent.equal(-0.5)) return pointwise<Rsqrt>(self, out);
  if (exponent.equal(-1)) return pointwise<Reciprocal>(self, out);
  if (exponent.equal(-2)) return pointwise<InverseSquare>(self, out);
  if (out.is_complex()) return pointwise<PowOfNumber>(self, exponent, out);
  // PyTorch rounds the exponent to the result's dtype.
  const double rounded = visit_floating(out.dtype(), [&]<class T>() -> double {
    return static_cast<T>(static_cast<ComputeType<T>>(exponent.toDouble()));
  });
  pointwise<PowOfNumber>(self, Scalar(rounded), out);
}

struct Lerp : formulas::Lerp {
  static constexpr auto* kComplex = &complex_loops::kLerp;
  static Floats vector(Floats start, Floats end, Floats weight) {
    const auto is_near = hn::Lt(hn::Abs(weight), splat(0.5f));
    return hn::MulAdd(hn::IfThenElse(is_near, weight, hn::Sub(weight, splat(1))),
                      hn::Sub(end, start), hn::IfThenElse(is_near, start, end));
  }
};

struct LerpByNumber : Lerp {
  static constexpr auto* kComplex = &complex_loops::kLerpByNumber;
};

struct Addcmul : formulas::Addcmul {
  static constexpr auto* kComplex = &complex_loops::kAddcmul;
};

struct Addcdiv : formulas::Addcdiv {
  static constexpr auto* kComplex = &complex_loops::kAddcdiv;
};

struct Gcd : formulas::Gcd, Costly {};

struct Lcm : formulas::Lcm, Costly {};

void set_kernels() {
  kernels::add_Tensor.set(kCPU, add);
  kernels::sub_Tensor.set(kCPU, sub);
  kernels::mul_Tensor.set(kCPU, pointwise<Mul>);
  kernels::div_Tensor.set(kCPU, pointwise<Div>);
  kernels::div_Tensor_mode.set(kCPU, div_with_rounding);
  kernels::gcd.set(kCPU, pointwise<Gcd>);
  kernels::lcm.set(kCPU, pointwise<Lcm>);
  kernels::fmod_Tensor.set(kCPU, pointwise<Fmod>);
  kernels::remainder_Tensor.set(kCPU, pointwise<Remainder>);
  kernels::pow_Tensor_Tensor.set(kCPU, pointwise<Pow>);
  kernels::pow_Tensor_Scalar.set(kCPU, pow_of_number);
  kernels::lerp_Scalar.set(kCPU, pointwise<LerpByNumber>);
  kernels::lerp_Tensor.set(kCPU, pointwise<Lerp>);
  kernels::reciprocal.set(kCPU, pointwise<Reciprocal>);
  kernels::sqrt.set(kCPU, pointwise<Sqrt>);
  kernels::rsqrt.set(kCPU, pointwise<Rsqrt>);
  kernels::addcmul.set(kCPU, pointwise<Addcmul>);
  kernels::addcdiv.set(kCPU, pointwise<Addcdiv>);
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

void register_arithmetic_kernels() { RUSH_FOR_THIS_CPU(set_kernels)(); }

}  // namespace rush::cpu
#endif
