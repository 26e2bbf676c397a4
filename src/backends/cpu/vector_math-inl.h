// Float32 vector functions, short enough for GEMM epilogues and attention. Include this after
// <hwy/foreach_target.h>: it is compiled once per target.
//
// All of them pass NaN on, and treat infinities, signed zeros and denormals as PyTorch does. Each
// polynomial is a minimax fit of the stated function on the stated interval.

#if defined(RUSH_BACKENDS_CPU_VECTOR_MATH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSH_BACKENDS_CPU_VECTOR_MATH_INL_H_
#undef RUSH_BACKENDS_CPU_VECTOR_MATH_INL_H_
#else
#define RUSH_BACKENDS_CPU_VECTOR_MATH_INL_H_
#endif

#include <hwy/highway.h>

#include "backends/cpu/vector_memory-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {

// min(x, limit), but NaN where x is NaN. x86 returns its second operand for an unordered pair.
template <class V>
HWY_INLINE V at_most(V x, V limit) {
  if constexpr (HWY_ARCH_X86) return hn::Min(limit, x);
  return hn::IfThenElse(hn::Gt(x, limit), limit, x);
}

// max(x, limit), but NaN where x is NaN.
template <class V>
HWY_INLINE V at_least(V x, V limit) {
  if constexpr (HWY_ARCH_X86) return hn::Max(limit, x);
  return hn::IfThenElse(hn::Lt(x, limit), limit, x);
}

// c0 + c1 x + c2 x^2 + ...
template <class D, class... Floats>
HWY_INLINE hn::Vec<D> polynomial(D d, [[maybe_unused]] hn::Vec<D> x, float c0, Floats... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return hn::Set(d, c0);
  } else {
    return hn::MulAdd(polynomial(d, x, higher...), x, hn::Set(d, c0));
  }
}

namespace math_detail {

inline constexpr float kLog2E = 1.44269504f;
// ln 2 in two parts. The first is so short that its product with an exponent is exact without FMA.
inline constexpr float kLn2High = 0x1.62e4p-1f;
inline constexpr float kLn2Low = 0x1.7f7d1cp-20f;
// A sum with 1.5 * 2^23 is rounded to an integer, which then sits in its lowest bits.
inline constexpr float kRounder = 0x1.8p23f;
inline constexpr float kExponentBias = 127.0f;

// Moves the lowest bits into the exponent field: 2^(bits - 127), and zero for bits of zero.
template <class D>
HWY_INLINE hn::Vec<D> as_power_of_two(D d, hn::Vec<D> biased) {
  return hn::BitCast(d, hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<D>(), biased)));
}

// Splits x into n ln 2 + r with |r| <= ln 2 / 2. Returns r, and sets `biased` to rounder + n.
template <class D>
HWY_INLINE hn::Vec<D> reduce_by_ln2(D d, hn::Vec<D> x, float rounder, hn::Vec<D>& biased) {
  biased = hn::MulAdd(x, hn::Set(d, kLog2E), hn::Set(d, rounder));
  const auto n = hn::Sub(biased, hn::Set(d, rounder));
  return hn::NegMulAdd(n, hn::Set(d, kLn2Low), hn::NegMulAdd(n, hn::Set(d, kLn2High), x));
}

// e^r for |r| <= ln 2 / 2.
template <class D>
HWY_INLINE hn::Vec<D> exp_near_zero(D d, hn::Vec<D> r) {
  return polynomial(d, r, 1.0f, 0.9999997f, 0.49999148f, 0.16667649f, 0.041898247f, 0.008289685f);
}

// e^x for -88 <= x <= 89: zero below -87.7, and infinity above 88.4.
template <class D>
HWY_INLINE hn::Vec<D> bounded_exp(D d, hn::Vec<D> x) {
  hn::Vec<D> biased;
  const auto r = reduce_by_ln2(d, x, kRounder + kExponentBias, biased);
  return hn::Mul(exp_near_zero(d, r), as_power_of_two(d, biased));
}

// 2^x for -127.5 < x < 128.5: zero below -126.5, and infinity above 127.5.
template <class D>
HWY_INLINE hn::Vec<D> bounded_exp2(D d, hn::Vec<D> x) {
  const auto rounder = hn::Set(d, kRounder + kExponentBias);
  const auto biased = hn::Add(x, rounder);
  const auto r = hn::Sub(x, hn::Sub(biased, rounder));
  const auto fraction =
      polynomial(d, r, 1.0f, 0.693147f, 0.24022247f, 0.055507112f, 0.009671294f, 0.0013269406f);
  return hn::Mul(fraction, as_power_of_two(d, biased));
}

// e^x - 1 for -88 <= x <= 88.
template <class D>
HWY_INLINE hn::Vec<D> bounded_expm1(D d, hn::Vec<D> x) {
  hn::Vec<D> biased;
  const auto r = reduce_by_ln2(d, x, kRounder + kExponentBias, biased);
  const auto scale = as_power_of_two(d, biased);
  // (e^r - 1 - r) / r^2 for |r| <= ln 2 / 2.
  const auto tail =
      polynomial(d, r, 0.49999997f, 0.16666546f, 0.041667435f, 0.008366272f, 0.0013870696f);
  return hn::MulAdd(hn::MulAdd(hn::Mul(tail, r), r, r), scale, hn::Sub(scale, hn::Set(d, 1.0f)));
}

// 1 + e^-x, the denominator of the logistic function. From 20 up it rounds to one.
template <class D>
HWY_INLINE hn::Vec<D> one_plus_exp_of_minus(D d, hn::Vec<D> x) {
  const auto bounded = at_least(at_most(x, hn::Set(d, 20.0f)), hn::Set(d, -89.0f));
  return hn::Add(bounded_exp(d, hn::Neg(bounded)), hn::Set(d, 1.0f));
}

}  // namespace math_detail

// e^x within 3 ulp.
template <class D>
HWY_INLINE hn::Vec<D> fast_exp(D d, hn::Vec<D> x) {
  using namespace math_detail;
  const hn::RebindToUnsigned<D> du;
  // 2^n is applied as two factors, to reach both denormals and the largest floats. At -176 both are
  // zero, so masked scores do not cost a slow underflow.
  const auto bounded = at_least(at_most(x, hn::Set(d, 89.0f)), hn::Set(d, -176.0f));
  hn::Vec<D> biased;
  const auto r = reduce_by_ln2(d, bounded, kRounder + 2 * kExponentBias, biased);
  const auto first = hn::ShiftLeft<23>(hn::ShiftRight<1>(hn::BitCast(du, biased)));
  const auto second = hn::Sub(hn::ShiftLeft<23>(hn::BitCast(du, biased)), first);
  return hn::Mul(hn::Mul(exp_near_zero(d, r), hn::BitCast(d, first)), hn::BitCast(d, second));
}

// e^x within 3 ulp for x <= 88, flushed to zero below 1e-38. It takes two thirds of fast_exp's
// instructions: use it once a maximum has been subtracted, as in softmax.
template <class D>
HWY_INLINE hn::Vec<D> fast_exp_nonpositive(D d, hn::Vec<D> x) {
  return math_detail::bounded_exp(d, at_least(x, hn::Set(d, -88.0f)));
}

// e^x - 1 within 3 ulp.
template <class D>
HWY_INLINE hn::Vec<D> fast_expm1(D d, hn::Vec<D> x) {
  // Past 20 on either side, one of the two terms is lost in the other.
  const auto bounded = at_most(at_least(x, hn::Set(d, -20.0f)), hn::Set(d, 20.0f));
  const auto ordinary = hn::CopySign(math_detail::bounded_expm1(d, bounded), x);
  const auto is_large = hn::Gt(x, bounded);
  return hn::AllFalse(d, is_large) ? ordinary : hn::IfThenElse(is_large, fast_exp(d, x), ordinary);
}

// The natural logarithm within 2 ulp.
template <class D>
HWY_INLINE hn::Vec<D> fast_log(D d, hn::Vec<D> x) {
  using namespace math_detail;
  const hn::RebindToSigned<D> di;
  const auto is_denormal = hn::Lt(x, hn::Set(d, 0x1p-126f));
  const auto bits =
      hn::BitCast(di, hn::IfThenElse(is_denormal, hn::Mul(x, hn::Set(d, 0x1p24f)), x));
  // x = 2^n (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
  const auto exponent = hn::ShiftRight<23>(hn::Sub(bits, hn::BitCast(di, hn::Set(d, 0.70710678f))));
  const auto mantissa = hn::BitCast(d, hn::Sub(bits, hn::ShiftLeft<23>(exponent)));
  const auto f = hn::Sub(mantissa, hn::Set(d, 1.0f));
  const auto n =
      hn::Sub(hn::ConvertTo(d, exponent), hn::IfThenElseZero(is_denormal, hn::Set(d, 24.0f)));
  // (log(1 + f) - f) / f^2.
  const auto tail = polynomial(d, f, -0.49999988f, 0.33333325f, -0.2500161f, 0.20002013f,
                               -0.1660843f, 0.14180596f, -0.132475f, 0.12914729f, -0.0762317f);
  const auto small = hn::MulAdd(n, hn::Set(d, kLn2Low), hn::MulAdd(hn::Mul(tail, f), f, f));
  const auto ordinary = hn::MulAdd(n, hn::Set(d, kLn2High), small);
  const auto not_positive = hn::IfThenElse(hn::Eq(x, hn::Zero(d)), hn::Neg(hn::Inf(d)), hn::NaN(d));
  const auto positive = hn::IfThenElse(hn::Eq(x, hn::Inf(d)), x, ordinary);
  return hn::IfThenElse(hn::Gt(x, hn::Zero(d)), positive, not_positive);
}

// log(1 + x) within 3 ulp.
template <class D>
HWY_INLINE hn::Vec<D> fast_log1p(D d, hn::Vec<D> x) {
  const auto one = hn::Set(d, 1.0f);
  const auto sum = hn::Add(x, one);
  // What rounding the sum lost, times the logarithm's slope. It is NaN at -1 and at infinity.
  const auto lost = hn::Div(hn::Sub(x, hn::Sub(sum, one)), sum);
  return hn::CopySign(hn::Add(fast_log(d, sum), hn::IfThenZeroElse(hn::IsNaN(lost), lost)), x);
}

// Within 3 ulp.
template <class D>
HWY_INLINE hn::Vec<D> fast_tanh(D d, hn::Vec<D> x) {
  const auto magnitude = at_most(hn::Abs(x), hn::Set(d, 10.0f));
  const auto e = math_detail::bounded_expm1(d, hn::Add(magnitude, magnitude));
  return hn::CopySignToAbs(hn::Div(e, hn::Add(e, hn::Set(d, 2.0f))), x);
}

// Within 2 ulp.
template <class D>
HWY_INLINE hn::Vec<D> fast_erf(D d, hn::Vec<D> x) {
  const auto one = hn::Set(d, 1.0f);
  const auto a = at_most(hn::Abs(x), hn::Set(d, 4.0f));
  // erf(a) / a - 1 for a <= 1, and log2(1 - erf(a)) from there to 4.
  const auto slope = polynomial(d, hn::Mul(a, a), 0.12837917f, -0.37612626f, 0.11283579f,
                                -0.026853347f, 0.005187162f, -0.0007997853f, 7.806903e-05f);
  const auto log_tail = polynomial(d, hn::Sub(a, one), -2.6684167f, -3.807215f, -1.216503f,
                                   -0.059225854f, 0.013057148f, -0.0016708013f);
  const auto far = hn::Sub(one, math_detail::bounded_exp2(d, log_tail));
  return hn::CopySignToAbs(hn::IfThenElse(hn::Gt(a, one), far, hn::MulAdd(slope, a, a)), x);
}

// Within 4 ulp, flushed to zero below 1e-38.
template <class D>
HWY_INLINE hn::Vec<D> sigmoid(D d, hn::Vec<D> x) {
  return hn::Div(hn::Set(d, 1.0f), math_detail::one_plus_exp_of_minus(d, x));
}

// x sigmoid(x).
template <class D>
HWY_INLINE hn::Vec<D> silu(D d, hn::Vec<D> x) {
  return hn::Div(x, math_detail::one_plus_exp_of_minus(d, x));
}

// x P(Z < x) for a standard normal Z, within 3e-7 max(1, x). It needs no division.
template <class D>
HWY_INLINE hn::Vec<D> gelu(D d, hn::Vec<D> x) {
  // log2 P(Z > a) for a <= 6. The polynomial keeps falling, and at the limit it is -127, which
  // bounded_exp2 turns into an exact zero.
  const auto a = hn::Min(hn::Abs(x), hn::Set(d, 12.978f));
  const auto log_tail = polynomial(d, a, -1.0f, -1.1511219f, -0.45904148f, -0.053027727f,
                                   0.007823546f, -0.0006893547f, 2.386318e-05f);
  const auto tail = math_detail::bounded_exp2(d, log_tail);
  return hn::Mul(x, hn::IfThenElse(hn::Gt(x, hn::Zero(d)), hn::Sub(hn::Set(d, 1.0f), tail), tail));
}

// GELU's approximation x (1 + tanh(u)) / 2, with u = sqrt(2 / pi) (x + 0.044715 x^3), as
// x / (1 + e^-2u). Within 3e-7 max(1, x).
template <class D>
HWY_INLINE hn::Vec<D> gelu_tanh(D d, hn::Vec<D> x) {
  constexpr double kScale = -2 * 0.7978845608028654 * 1.4426950408889634;
  const auto power = hn::Mul(x, polynomial(d, hn::Mul(x, x), static_cast<float>(kScale),
                                           static_cast<float>(kScale * 0.044715)));
  const auto bounded = hn::Min(hn::Max(power, hn::Set(d, -30.0f)), hn::Set(d, 128.0f));
  return hn::Div(x, hn::Add(math_detail::bounded_exp2(d, bounded), hn::Set(d, 1.0f)));
}

}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
