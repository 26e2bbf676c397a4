#include <cmath>
#include <limits>
#include <optional>

#include "backends/cpu/copy.h"
#include "backends/cpu/pointwise/complex_loops.h"
#include "core/visit_dtype.h"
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
#include "ops/pointwise/rounding_formulas.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/pointwise/sign_and_rounding.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/pointwise/kernel-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

using formulas::Abs;
using formulas::Copysign;
using formulas::NanToNum;
using formulas::RoundScaled;
using formulas::Sign;
using formulas::Signbit;

struct Neg : formulas::Neg {
  static constexpr auto* kComplex = &complex_loops::kNeg;
};

struct Floor : formulas::Floor {
  static Floats vector(Floats x) { return hn::Floor(x); }
};

struct Ceil : formulas::Ceil {
  static Floats vector(Floats x) { return hn::Ceil(x); }
};

struct Trunc : formulas::Trunc {
  static Floats vector(Floats x) { return hn::Trunc(x); }
};

struct Round : formulas::Round {
  static Floats vector(Floats x) { return hn::Round(x); }
};

void round_to_decimals(const TensorBase& self, int64_t decimals, const TensorBase& out) {
  const double power = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  pointwise<RoundScaled>(self, Scalar(decimals > 0 ? power : 1), Scalar(decimals > 0 ? 1 : power),
                         out);
}

void nan_to_num(const TensorBase& self, std::optional<double> nan, std::optional<double> posinf,
                std::optional<double> neginf, const TensorBase& out) {
  if (!self.is_floating_point()) return copy_elements(self, out);
  const double largest = visit_floating(
      self.dtype(), []<class T>() -> double { return std::numeric_limits<T>::max(); });
  pointwise<NanToNum>(self, Scalar(nan.value_or(0)), Scalar(posinf.value_or(largest)),
                      Scalar(neginf.value_or(-largest)), out);
}

struct Mantissa : formulas::Mantissa, Costly {};

struct Exponent : formulas::Exponent, Costly {};

void frexp(const TensorBase& self, const TensorBase& mantissa, const TensorBase& exponent) {
  run_pointwise(kFunction<Exponent, 1>,
                {.inputs = {&self}, .out = exponent, .dtype = self.dtype()});
  pointwise<Mantissa>(self, mantissa);
}

struct Ldexp : formulas::Ldexp, Costly {};

// The exponent must not be rounded to a half type.
void ldexp(const TensorBase& self, const TensorBase& exponent, const TensorBase& out) {
  run_pointwise(kFunction<Ldexp, 2>,
                {.inputs = {&self, &exponent}, .out = out, .dtype = compute_dtype(out.dtype())});
}

bool has_whole_exponent(const TensorBase& self, const TensorBase& exponent) {
  return self.is_floating_point() && isIntegralType(exponent.dtype(), /*include_bool=*/true);
}

void set_kernels() {
  kernels::neg.set(kCPU, pointwise<Neg>);
  kernels::abs.set(kCPU, pointwise<Abs>);
  kernels::sign.set(kCPU, pointwise<Sign>);
  kernels::signbit.set(kCPU, pointwise<Signbit>);
  kernels::floor.set(kCPU, pointwise<Floor>);
  kernels::ceil.set(kCPU, pointwise<Ceil>);
  kernels::trunc.set(kCPU, pointwise<Trunc>);
  kernels::round.set(kCPU, pointwise<Round>);
  kernels::copysign_Tensor.set(kCPU, pointwise<Copysign>);
  kernels::round_decimals.set(kCPU, round_to_decimals);
  kernels::frexp_Tensor.set(kCPU, frexp);
  kernels::ldexp_Tensor.set(kCPU, ldexp, has_whole_exponent);
  kernels::nan_to_num.set(kCPU, nan_to_num);
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

void register_sign_and_rounding_kernels() { RUSH_FOR_THIS_CPU(set_kernels)(); }

}  // namespace rush::cpu
#endif
