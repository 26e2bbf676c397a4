#version 460
// Forms: FLOAT32 FLOAT64 INT64 TEXTURES TEXTURES64

#include "include/operands.glsl"
#include "include/short_formulas.glsl"

#include "include/powers.glsl"

#if !defined(INT64)

#include "include/trigonometry.glsl"
#include "include/gamma_functions.glsl"

Number exp2_of(Number x) {
  const Number limit = kBias + kFractionBits + 2;
  if (!(abs(x) < limit)) return exp_of(x);
  const Number whole = roundEven(x);
  return scaled(exp_of((x - whole) * kLogOf2), int(whole));
}

Number log2_of(Number x) {
  int exponent;
  const Number rest = split_log(x, exponent);
  return exponent + rest / kLogOf2;
}

Number ldexp_of(Number x, Number exponent) {
  // Beyond this, every number overflows or vanishes.
  const int whole = int(clamp(exponent, -3 * kBias, 3 * kBias));
  return scaled(scaled(x, whole / 2), whole - whole / 2);
}

Number erfcx_of(Number x) {
  if (x >= kErfSeriesEnd) return scaled_erfc_by_fraction(x);
  return erfc_of(x) / gaussian_of(x);
}

// Newton's method on the logarithm, which is concave.
Number erfcinv_of(Number y) {
  if (!(y > 0)) return y == 0 ? kInfinity : kNaN;
  const Number wanted = log_of(y);
  Number x = sqrt(-wanted);
  for (int i = 0; i < TERMS(5, 7); ++i) {
    const Number ratio = erfcx_of(x);
    x += (log_of(ratio) - x * x - wanted) * ratio * (kRootOfPi / 2);
  }
  return x;
}

#endif

Number apply(int formula, Number a, Number b, Number c) {
  switch (formula) {
    case kTruncatedQuotient: return truncated_quotient(a, b);
    case kFlooredQuotient: return floored_quotient(a, b);
    case kFmod: return fmod_of(a, b);
    case kRemainder: return remainder_of(a, b);
    case kPow: return pow_of(a, b);
#if defined(INT64)
    case kGcd: return gcd_of(a, b);
#else
    case kExp2: return exp2_of(a);
    case kExpm1: return expm1_of(a);
    case kLog2: return log2_of(a);
    case kLog1p: return log1p_of(a);
    case kSin: return sin_of(a);
    case kCos: return cos_of(a);
    case kAtan2: return atan2_of(a, b);
    case kHypot: return hypot_of(a, b);
    case kSinh: return sinh_of(a);
    case kCosh: return cosh_of(a);
    case kAsinh: return asinh_of(a);
    case kAcosh: return acosh_of(a);
    case kErfc: return erfc_of(a);
    case kExponent: return is_finite(a) && a != 0 ? exponent_of(a) + 1 : 0;
    case kLdexp: return ldexp_of(a, b);
    case kLgamma: return lgamma_of(a);
    case kDigamma: return digamma_of(a);
    case kErfcx: return erfcx_of(a);
    case kErfcinv: return erfcinv_of(a);
#endif
    default: return short_formula(formula, a, b, c);
  }
}

#include "include/steps.glsl"
