// The float32 vector functions that only pointwise operators need, each within 6 ulp. Include this
// after <hwy/foreach_target.h>: it is compiled once per target.

#if defined(RUSH_BACKENDS_CPU_POINTWISE_ELEMENTARY_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSH_BACKENDS_CPU_POINTWISE_ELEMENTARY_INL_H_
#undef RUSH_BACKENDS_CPU_POINTWISE_ELEMENTARY_INL_H_
#else
#define RUSH_BACKENDS_CPU_POINTWISE_ELEMENTARY_INL_H_
#endif

#include <hwy/highway.h>

#include <numbers>

#include "backends/cpu/pointwise/kernel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {

inline constexpr hn::RebindToSigned<FloatLanes> kIntegerLanes;
inline constexpr hn::Half<FloatLanes> kHalfOfLanes;
inline constexpr hn::ScalableTag<double> kDoubleLanes;
using Doubles = hn::Vec<hn::ScalableTag<double>>;

// Exact for whole numbers.
HWY_INLINE Floats fast_exp2(Floats x) {
  const Floats bounded = at_most(at_least(x, splat(-250)), splat(250));
  const Floats half = hn::Round(hn::Mul(bounded, splat(0.5f)));
  return hn::Mul(math_detail::bounded_exp2(kLanes, hn::Sub(bounded, half)),
                 math_detail::bounded_exp2(kLanes, half));
}

// A float64 value for each lane of a float32 vector.
struct WideFloats {
  explicit HWY_INLINE WideFloats(Floats x)
      : halves{hn::PromoteTo(kDoubleLanes, hn::LowerHalf(kHalfOfLanes, x)),
               hn::PromoteTo(kDoubleLanes, hn::UpperHalf(kHalfOfLanes, x))} {}
  HWY_INLINE Floats narrowed() const {
    return hn::Combine(kLanes, hn::DemoteTo(kHalfOfLanes, halves[1]),
                       hn::DemoteTo(kHalfOfLanes, halves[0]));
  }

  Doubles halves[2];
};

// log2(x) to 11 digits.
HWY_INLINE WideFloats wide_log2(Floats x) {
  const auto is_denormal = hn::Lt(x, splat(0x1p-126f));
  const auto bits =
      hn::BitCast(kIntegerLanes, hn::IfThenElse(is_denormal, hn::Mul(x, splat(0x1p24f)), x));
  // x = 2^n m, with m between sqrt(1/2) and sqrt(2). Other values of x go in n.
  const auto exponent =
      hn::ShiftRight<23>(hn::Sub(bits, hn::BitCast(kIntegerLanes, splat(0.70710678f))));
  const WideFloats m(hn::BitCast(kLanes, hn::Sub(bits, hn::ShiftLeft<23>(exponent))));
  Floats n = hn::Sub(hn::ConvertTo(kLanes, exponent), hn::IfThenElseZero(is_denormal, splat(24)));
  n = hn::IfThenElse(hn::Eq(x, hn::Inf(kLanes)), x, n);
  n = hn::IfThenElse(hn::Eq(x, splat(0)), hn::Neg(hn::Inf(kLanes)), n);
  WideFloats result(hn::IfThenElse(hn::Ge(x, splat(0)), n, hn::NaN(kLanes)));

  for (int i = 0; i < 2; ++i) {
    // log(m) = 2 (s + s^3 / 3 + s^5 / 5 + ...), with |s| < 0.172.
    const Doubles one = hn::Set(kDoubleLanes, 1.0);
    const Doubles s = hn::Div(hn::Sub(m.halves[i], one), hn::Add(m.halves[i], one));
    Doubles series = hn::Zero(kDoubleLanes);
    for (int power = 13; power > 0; power -= 2) {
      series =
          hn::MulAdd(series, hn::Mul(s, s), hn::Set(kDoubleLanes, 2 * std::numbers::log2e / power));
    }
    result.halves[i] = hn::MulAdd(series, s, result.halves[i]);
  }
  return result;
}

// Both are exact for powers of their base.
HWY_INLINE Floats fast_log2(Floats x) { return wide_log2(x).narrowed(); }
HWY_INLINE Floats fast_log10(Floats x) {
  WideFloats result = wide_log2(x);
  for (Doubles& half : result.halves) {
    half = hn::Mul(half, hn::Set(kDoubleLanes, std::numbers::ln2 / std::numbers::ln10));
  }
  return result.narrowed();
}

// With the special cases of std::pow. Where the true result is a float, that is the result.
HWY_INLINE Floats fast_pow(Floats base, Floats exponent) {
  const Floats magnitude = hn::Abs(base);
  const WideFloats wide_exponent(exponent);
  WideFloats result = wide_log2(magnitude);
  for (int i = 0; i < 2; ++i) {
    const Doubles limit = hn::Set(kDoubleLanes, 200.0);
    const Doubles power = at_most(
        at_least(hn::Mul(result.halves[i], wide_exponent.halves[i]), hn::Neg(limit)), limit);
    // As for float32, the sum's lowest bits are the biased exponent of 2^round(power).
    const Doubles rounder = hn::Set(kDoubleLanes, 0x1.8p52 + 1023);
    const Doubles biased = hn::Add(power, rounder);
    const Doubles r =
        hn::Mul(hn::Sub(power, hn::Sub(biased, rounder)), hn::Set(kDoubleLanes, std::numbers::ln2));
    Doubles series = hn::Zero(kDoubleLanes);
    for (const double factorial : {40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0}) {
      series = hn::MulAdd(series, r, hn::Set(kDoubleLanes, 1 / factorial));
    }
    const auto scale = hn::ShiftLeft<52>(hn::BitCast(hn::ScalableTag<uint64_t>(), biased));
    result.halves[i] = hn::Mul(series, hn::BitCast(kDoubleLanes, scale));
  }

  const Floats half = hn::Mul(exponent, splat(0.5f));
  const auto is_whole = hn::Eq(hn::Round(exponent), exponent);
  const auto is_odd = hn::AndNot(hn::Eq(hn::Round(half), half), is_whole);
  const auto is_complex = hn::AndNot(is_whole, hn::And(hn::Lt(base, splat(0)), hn::IsFinite(base)));
  const auto is_one = hn::Or(hn::Or(hn::Eq(exponent, splat(0)), hn::Eq(base, splat(1))),
                             hn::And(hn::Eq(magnitude, splat(1)), hn::IsInf(exponent)));
  const Floats real = hn::CopySign(result.narrowed(), hn::IfThenElseZero(is_odd, base));
  return hn::IfThenElse(is_one, splat(1), hn::IfThenElse(is_complex, hn::NaN(kLanes), real));
}

// Up to here, a multiple of pi is subtracted exactly enough, with or without FMA.
inline constexpr float kLargestReducedAngle = 32768;

// sin(x + pi / 2) if `kCosine`, else sin(x).
template <bool kCosine>
HWY_INLINE Floats reduced_sine(Floats x) {
  constexpr float kPiInParts[] = {0x1.92p+1f, 0x1.fbp-11f, 0x1.51p-21f, 0x1.0b4612p-33f};
  const Floats phase = splat(kCosine ? 0.5f : 0.0f);
  const Floats rounder = splat(math_detail::kRounder);
  const Floats biased =
      hn::Add(hn::MulAdd(x, splat(std::numbers::inv_pi_v<float>), phase), rounder);
  const Floats half_turns = hn::Sub(hn::Sub(biased, rounder), phase);
  Floats r = x;
  for (const float part : kPiInParts) r = hn::NegMulAdd(half_turns, splat(part), r);
  // sin(r) / r for |r| <= pi / 2.
  const Floats ratio = polynomial(kLanes, hn::Mul(r, r), 1.0f, -0.16666658f, 0.00833303f,
                                  -0.00019806842f, 2.5994661e-06f);
  // Rounding could pass 1, which a caller's asin or sqrt(1 - x^2) would turn into NaN.
  const Floats sine = at_most(at_least(hn::Mul(r, ratio), splat(-1)), splat(1));
  return hn::Xor(sine, hn::BitCast(kLanes, hn::ShiftLeft<31>(hn::BitCast(kIntegerLanes, biased))));
}

// `reduced` in the lanes where the angle `x` is small enough, and `exact(x)` in the others.
HWY_INLINE Floats with_large_angles(Floats reduced, Floats x, double (*exact)(double)) {
  const auto is_large = hn::Gt(hn::Abs(x), splat(kLargestReducedAngle));
  if (hn::AllFalse(kLanes, is_large)) return reduced;
  float lanes[hn::MaxLanes(FloatLanes())];
  hn::StoreU(x, kLanes, lanes);
  for (size_t i = 0; i < hn::Lanes(kLanes); ++i) lanes[i] = static_cast<float>(exact(lanes[i]));
  return hn::IfThenElse(is_large, hn::LoadU(kLanes, lanes), reduced);
}

HWY_INLINE Floats fast_atan2(Floats y, Floats x) {
  constexpr float kPi = std::numbers::pi_v<float>;
  const Floats rise = hn::Abs(y);
  const Floats run = hn::Abs(x);
  const auto is_steep = hn::Gt(rise, run);
  Floats z = hn::Div(hn::IfThenElse(is_steep, run, rise), hn::IfThenElse(is_steep, rise, run));
  // Two zeros have slope 0, and two infinities slope 1.
  z = hn::IfThenElse(hn::Eq(rise, run), hn::IfThenZeroElse(hn::Eq(run, splat(0)), splat(1)), z);
  const Floats square = hn::Mul(z, z);
  // (atan(z) - z) / z^3 for z <= 1.
  const Floats tail =
      polynomial(kLanes, square, -0.33333153f, 0.19993769f, -0.14211024f, 0.10665893f,
                 -0.075519934f, 0.043209426f, -0.01636652f, 0.0029203598f);
  Floats angle = hn::MulAdd(hn::Mul(tail, square), z, z);
  angle = hn::IfThenElse(is_steep, hn::Sub(splat(kPi / 2), angle), angle);
  return hn::CopySign(hn::IfNegativeThenElse(x, hn::Sub(splat(kPi), angle), angle), y);
}

// sqrt(1 - x^2), without cancellation.
HWY_INLINE Floats other_leg(Floats x) {
  return hn::Sqrt(hn::Mul(hn::Sub(splat(1), x), hn::Add(splat(1), x)));
}
HWY_INLINE Floats fast_atan(Floats x) { return fast_atan2(x, splat(1)); }
HWY_INLINE Floats fast_asin(Floats x) { return fast_atan2(x, other_leg(x)); }
HWY_INLINE Floats fast_acos(Floats x) { return fast_atan2(other_leg(x), x); }

// e^a / 2 for a >= 0. Near the top, e^a itself overflows, so e^2 is taken out.
HWY_INLINE Floats half_exp(Floats a) {
  const auto is_large = hn::Gt(a, splat(80));
  return hn::Mul(fast_exp(kLanes, hn::Sub(a, hn::IfThenElseZero(is_large, splat(2)))),
                 hn::IfThenElse(is_large, splat(3.69452805f), splat(0.5f)));
}

HWY_INLINE Floats fast_cosh(Floats x) {
  const Floats half = half_exp(hn::Abs(x));
  return hn::Add(half, hn::Div(splat(0.25f), half));
}

HWY_INLINE Floats fast_sinh(Floats x) {
  const Floats a = hn::Abs(x);
  const Floats e = math_detail::bounded_expm1(kLanes, hn::Min(a, splat(20)));
  const Floats small = hn::Mul(splat(0.5f), hn::Add(e, hn::Div(e, hn::Add(e, splat(1)))));
  return hn::CopySign(hn::IfThenElse(hn::Lt(a, splat(20)), small, half_exp(a)), x);
}

// log(1 + excess) where x is small. From 2^14 up, both asinh and acosh round to log(2 x).
HWY_INLINE Floats inverse_hyperbolic(Floats x, Floats excess) {
  const auto is_large = hn::Gt(x, splat(0x1p14f));
  return hn::Add(fast_log1p(kLanes, hn::IfThenElse(is_large, hn::Sub(x, splat(1)), excess)),
                 hn::IfThenElseZero(is_large, splat(std::numbers::ln2_v<float>)));
}

HWY_INLINE Floats fast_asinh(Floats x) {
  const Floats a = hn::Abs(x);
  const Floats root = hn::Sqrt(hn::MulAdd(a, a, splat(1)));
  return hn::CopySign(inverse_hyperbolic(a, hn::MulAdd(a, hn::Div(a, hn::Add(root, splat(1))), a)),
                      x);
}

HWY_INLINE Floats fast_acosh(Floats x) {
  const Floats t = hn::IfThenElse(hn::Lt(x, splat(1)), hn::NaN(kLanes), hn::Sub(x, splat(1)));
  return inverse_hyperbolic(x, hn::Add(t, hn::Sqrt(hn::MulAdd(t, t, hn::Add(t, t)))));
}

HWY_INLINE Floats fast_atanh(Floats x) {
  const Floats a = hn::Abs(x);
  const Floats twice = fast_log1p(kLanes, hn::Mul(splat(2), hn::Div(a, hn::Sub(splat(1), a))));
  return hn::CopySign(hn::Mul(twice, splat(0.5f)), x);
}

HWY_INLINE Floats fast_erfc(Floats x) {
  const Floats a = at_most(hn::Abs(x), splat(14));
  // erfc(a) e^(a^2) (1 + a / 2) for a <= 10.1, past which the result underflows.
  const Floats denominator = hn::Add(a, splat(2));
  const Floats scaled = polynomial(kLanes, hn::Div(a, denominator), 1.0f, -1.2567557f, 0.48637807f,
                                   0.21316293f, -0.10894758f, -0.056602504f, -0.08272828f,
                                   0.110852666f, -0.010511142f, -0.01278398f);
  // The exponential would magnify the rounding of a^2, but the square of 12 bits is exact.
  const Floats head = hn::And(a, hn::BitCast(kLanes, hn::Set(kIntegerLanes, ~0xFFF)));
  const Floats rest =
      math_detail::exp_near_zero(kLanes, hn::Mul(hn::Sub(head, a), hn::Add(head, a)));
  const Floats factor = hn::Div(hn::Mul(hn::Add(scaled, scaled), rest), denominator);
  const Floats tail = hn::Mul(factor, fast_exp(kLanes, hn::Neg(hn::Mul(head, head))));
  return hn::IfThenElse(hn::Lt(x, splat(0)), hn::Sub(splat(2), tail), tail);
}

}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
