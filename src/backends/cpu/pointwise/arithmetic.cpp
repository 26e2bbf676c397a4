#include <cmath>
#include <numeric>
#include <optional>
#include <string_view>

#include "backends/cpu/copy.h"
#include "backends/cpu/pointwise/complex_loops.h"
#include "core/check.h"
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

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/pointwise/arithmetic.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/pointwise/elementary-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

struct Add {
  static constexpr auto* kComplex = &complex_loops::kAdd;
  template <class T>
  static T scalar(T a, T b, T alpha) {
    return static_cast<T>(wrapping(a) + wrapping(alpha) * wrapping(b));
  }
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

struct Mul {
  static constexpr PointwiseTraits kTraits{.keeps_precise_factor = true};
  static constexpr auto* kComplex = &complex_loops::kMul;
  template <class T>
  static T scalar(T a, T b) {
    return static_cast<T>(wrapping(a) * wrapping(b));
  }
  static Floats vector(Floats a, Floats b) { return hn::Mul(a, b); }
};

struct Div {
  static constexpr PointwiseTraits kTraits{.keeps_precise_factor = true};
  static constexpr auto* kComplex = &complex_loops::kDiv;
  static double scalar(double a, double b) { return a / b; }
  static Floats vector(Floats a, Floats b) { return hn::Div(a, b); }
};

// The processor traps on both: a zero divisor throws, and -1 is left to the caller, as the
// smallest integer over -1 overflows.
template <std::integral T>
bool is_ordinary_divisor(T divisor) {
  check(divisor != 0, "ZeroDivisionError: an integer was divided by zero");
  return std::is_unsigned_v<T> || divisor != static_cast<T>(-1);
}

// Whether a quotient that was rounded towards zero, leaving `rest`, lies above the true one.
template <class T>
bool was_rounded_up(T rest, T divisor) {
  return rest != 0 && (rest < T{0}) != (divisor < T{0});
}

struct TruncatedDiv {
  static constexpr PointwiseTraits kTraits{.keeps_precise_factor = true};
  template <std::floating_point T>
  static T scalar(T a, T b) {
    return std::trunc(a / b);
  }
  template <std::integral T>
  static T scalar(T a, T b) {
    return is_ordinary_divisor(b) ? a / b : static_cast<T>(-wrapping(a));
  }
};

struct Fmod : Costly {
  template <std::floating_point T>
  static T scalar(T a, T b) {
    return std::fmod(a, b);
  }
  template <std::integral T>
  static T scalar(T a, T b) {
    return is_ordinary_divisor(b) ? a % b : 0;
  }
};

struct Remainder : Costly {
  template <class T>
  static T scalar(T a, T b) {
    const T rest = Fmod::scalar(a, b);
    return was_rounded_up(rest, b) ? rest + b : rest;
  }
};

struct FlooredDiv {
  static constexpr PointwiseTraits kTraits{.keeps_precise_factor = true, .is_costly = true};
  // floor(a / b) would be one too large where the division rounds up to an integer.
  template <std::floating_point T>
  static T scalar(T a, T b) {
    if (b == 0) return a / b;
    const T rest = std::fmod(a, b);
    const T nearly_whole = (a - rest) / b - static_cast<T>(was_rounded_up(rest, b));
    if (nearly_whole == 0) return std::copysign(T{0}, a / b);
    const T below = std::floor(nearly_whole);
    return nearly_whole - below > T{0.5} ? below + 1 : below;
  }
  template <std::integral T>
  static T scalar(T a, T b) {
    return TruncatedDiv::scalar(a, b) - was_rounded_up(Fmod::scalar(a, b), b);
  }
};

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

struct Reciprocal {
  static constexpr auto* kComplex = &complex_loops::kReciprocal;
  static double scalar(double x) { return 1 / x; }
  static Floats vector(Floats x) { return hn::Div(splat(1), x); }
};

struct Sqrt : Costly {
  static constexpr auto* kComplex = &complex_loops::kSqrt;
  static double scalar(double x) { return std::sqrt(x); }
  static Floats vector(Floats x) { return hn::Sqrt(x); }
};

struct Rsqrt : Costly {
  static constexpr auto* kComplex = &complex_loops::kRsqrt;
  static double scalar(double x) { return 1 / std::sqrt(x); }
  static Floats vector(Floats x) { return hn::Div(splat(1), hn::Sqrt(x)); }
};

struct Cube {
  static constexpr auto* kComplex = &complex_loops::kCube;
  static double scalar(double x) { return x * x * x; }
  static Floats vector(Floats x) { return hn::Mul(hn::Mul(x, x), x); }
};

struct InverseSquare {
  static constexpr auto* kComplex = &complex_loops::kInverseSquare;
  static double scalar(double x) { return 1 / (x * x); }
  static Floats vector(Floats x) { return hn::Div(splat(1), hn::Mul(x, x)); }
};

struct Pow : Costly {
  static constexpr auto* kComplex = &complex_loops::kPow;
  static double scalar(double base, double exponent) { return std::pow(base, exponent); }
  static Floats vector(Floats base, Floats exponent) { return fast_pow(base, exponent); }
  template <std::integral T>
  static T scalar(T base, T exponent) {
    // A negative power is a fraction, which truncates to zero, unless the base is 1 or -1.
    if (exponent < T{0} && base != 1 && base != static_cast<T>(-1)) return 0;
    T result = 1;
    for (auto bits = wrapping(exponent); bits != 0; bits >>= 1) {
      if (bits & 1) result = Mul::scalar(result, base);
      base = Mul::scalar(base, base);
    }
    return result;
  }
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

// It starts from the nearer end, so that both ends are met exactly.
struct Lerp {
  static constexpr auto* kComplex = &complex_loops::kLerp;
  static double scalar(double start, double end, double weight) {
    return std::abs(weight) < 0.5 ? start + weight * (end - start)
                                  : end + (weight - 1) * (end - start);
  }
  static Floats vector(Floats start, Floats end, Floats weight) {
    const auto is_near = hn::Lt(hn::Abs(weight), splat(0.5f));
    return hn::MulAdd(hn::IfThenElse(is_near, weight, hn::Sub(weight, splat(1))),
                      hn::Sub(end, start), hn::IfThenElse(is_near, start, end));
  }
};

struct LerpByNumber : Lerp {
  static constexpr auto* kComplex = &complex_loops::kLerpByNumber;
};

struct Addcmul {
  static constexpr auto* kComplex = &complex_loops::kAddcmul;
  template <class T>
  static T scalar(T x, T a, T b, T value) {
    return Add::scalar(x, b, Mul::scalar(value, a));
  }
};

struct Addcdiv {
  static constexpr auto* kComplex = &complex_loops::kAddcdiv;
  template <std::floating_point T>
  static T scalar(T x, T a, T b, T value) {
    return x + value * a / b;
  }
};

struct Gcd : Costly {
  template <std::integral T>
  static T scalar(T a, T b) {
    return static_cast<T>(std::gcd(magnitude(a), magnitude(b)));
  }
  template <class T>
  static std::make_unsigned_t<T> magnitude(T x) {
    return x < T{0} ? -wrapping(x) : wrapping(x);
  }
};

struct Lcm : Costly {
  template <std::integral T>
  static T scalar(T a, T b) {
    if (a == 0 || b == 0) return 0;
    const T product = Mul::scalar(TruncatedDiv::scalar(a, Gcd::scalar(a, b)), b);
    return static_cast<T>(Gcd::magnitude(product));
  }
};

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
