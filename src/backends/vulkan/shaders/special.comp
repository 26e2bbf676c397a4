#version 460
// Forms: FLOAT32 FLOAT64
//
// The special functions whose loops depend on the data. ops/special has the CPU's forms of most of
// them, and explains their methods.

#include "include/operands.glsl"
#include "shared/special_functions.h"

#include "include/exponentials.glsl"

#include "include/error_function.glsl"
#include "include/powers.glsl"
#include "include/trigonometry.glsl"

#include "include/gamma_functions.glsl"

// A term smaller than this share of a sum does not change it.
#define kNegligible power_of_two(-kFractionBits - 2)

#include "include/bessel_functions.glsl"
#include "include/gamma_ratios.glsl"
#include "include/polynomials.glsl"
#include "include/zeta.glsl"

INPUT(0, first)
// If it is absent, the second argument is `constant`. For a polynomial, that is the highest degree.
INPUT(1, second)
OUTPUT(2, result)

CHOICE(0) int kFunction = kBesselJ;

PARAMETERS { Bits constant; };

void main() {
  if (!start()) return;
  const Number a = read(first, 0);
  const Number b = is_present(second) ? read(second, 0) : number(constant);
  Number value;
  switch (kFunction) {
    case kBesselJ: value = bessel_j_and_y(int(b), a).j; break;
    case kBesselY: value = bessel_j_and_y(int(b), a).y; break;
    case kBesselI:
    case kScaledBesselI: value = bessel_i(int(b), a, kFunction == kScaledBesselI); break;
    case kBesselK:
    case kScaledBesselK: value = bessel_k(int(b), a, kFunction == kScaledBesselK); break;
    case kAiryAi: value = airy_ai(a); break;
    case kPolygamma: value = polygamma(a, b); break;
    case kZeta: value = hurwitz_zeta(a, b); break;
    case kLowerGammaRatio: value = gamma_ratios(a, b).lower; break;
    case kUpperGammaRatio: value = gamma_ratios(a, b).upper; break;
    default: value = polynomial(kFunction, a, b, number(constant), dtype_of(result));
  }
  write(result, 0, value);
}
