#pragma once

// Which kernel has which formula. A kernel needs the registers of its longest formula, so short
// ones are kept apart from long ones.

#include "backends/cuda/pointwise/formula_launch.h"
#include "ops/activation/activation_formulas.h"
#include "ops/activation/backward_formulas.h"
#include "ops/pointwise/arithmetic_formulas.h"
#include "ops/pointwise/elementary_formulas.h"
#include "ops/pointwise/logic_formulas.h"
#include "ops/pointwise/rounding_formulas.h"
#include "ops/special/special_formulas.h"

namespace rush::cuda_backend::lists {

using namespace formulas;

struct Unary : FormulaList<Usage::Common, 1, Relu, Neg, Abs, Sqrt, Rsqrt, Reciprocal, Cube, Sign,
                           Floor, Ceil, Trunc, Round, Threshold, Hardsigmoid, Hardswish> {};

struct Curves : FormulaList<Usage::Common, 1, Gelu, Silu, Sigmoid, Tanh, GeluTanh, Exp, Log, Erf,
                            Elu, Softplus, Mish> {};

struct Binary : FormulaList<Usage::Common, 2, Add, Mul, Div, MaskedFill, ScaleKept, Minimum,
                            Maximum, LeakyRelu, Equal, NotEqual, Less, LessOrEqual, And, Or, Xor> {
};

struct Ternary : FormulaList<Usage::Common, 3, Where, Clamp, Lerp, Addcmul, Addcdiv> {};

struct Backward
    : FormulaList<Usage::Common, 2, ThresholdBackward, GeluBackward, GeluTanhBackward, SiluBackward,
                  SigmoidBackward, TanhBackward, HardtanhBackward, HardswishBackward,
                  LeakyReluBackward, EluBackward<true>, EluBackward<false>> {};

struct Long : FormulaList<Usage::Common, 2, Sin, Cos, Pow> {};

struct Rare
    : FormulaList<Usage::Rare, 2, TruncatedDiv, FlooredDiv, Fmod, Remainder, Gcd, Lcm, ShiftLeft,
                  ShiftRight, One, Identity, InverseSquare, Signbit, Copysign, RoundScaled,
                  NanToNum, Mantissa, Exponent, Ldexp, Exp2, Expm1, Log2, Log10, Log1p, Tan, Asin,
                  Acos, Atan, Sinh, Cosh, Asinh, Acosh, Atanh, Erfc, Atan2, Hypot, LogSigmoid,
                  Hardshrink, Softshrink, MishBackward, SoftplusBackward, Hermite<1>, Hermite<2>> {
};

struct Special
    : FormulaList<
          Usage::Rare, 2, LogGamma, Digamma, Polygamma, LowerGammaRatio, UpperGammaRatio, Zeta,
          InverseErf, ScaledErfc, LogNormalProbability, NormalQuantile, Entropy, TimesLog1p,
          BesselJ<0>, BesselJ<1>, BesselY<0>, BesselY<1>, BesselI<0>, BesselI<1>, ScaledBesselI<0>,
          ScaledBesselI<1>, BesselK<0>, BesselK<1>, ScaledBesselK<0>, ScaledBesselK<1>,
          SphericalBesselJ0, AiryAi, PlainChebyshev<Chebyshev::T>, PlainChebyshev<Chebyshev::U>,
          PlainChebyshev<Chebyshev::V>, PlainChebyshev<Chebyshev::W>,
          ShiftedChebyshev<Chebyshev::T>, ShiftedChebyshev<Chebyshev::U>,
          ShiftedChebyshev<Chebyshev::V>, ShiftedChebyshev<Chebyshev::W>, Laguerre, Legendre> {};

// The formulas that also take complex numbers.

struct ComplexArithmetic
    : FormulaList<Usage::Rare, 3, Mul, Add, Div, Neg, Reciprocal, Cube, InverseSquare, One,
                  Identity, Lerp, Addcmul, Addcdiv, Equal, NotEqual, Where, MaskedFill> {};

struct ComplexCurves : FormulaList<Usage::Rare, 2, Sqrt, Rsqrt, Pow, Exp, Exp2, Expm1, Log, Log2,
                                   Log10, Log1p, Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh,
                                   Asinh, Acosh, Atanh, Sigmoid, Silu> {};

}  // namespace rush::cuda_backend::lists
