#pragma once

// The pointwise functions of complex numbers. They are compiled once, not per instruction set.

#include "backends/cpu/pointwise/driver.h"

namespace rush::cpu::complex_loops {

/// Each takes the tensors and constants that its real namesake does.
extern const ComplexLoops kAdd, kMul, kDiv, kNeg, kReciprocal, kAddcmul, kAddcdiv;
extern const ComplexLoops kSqrt, kRsqrt, kCube, kInverseSquare, kPow, kLerp;
extern const ComplexLoops kEqual, kNotEqual, kWhere, kMaskedFill;
extern const ComplexLoops kExp, kExp2, kExpm1, kLog, kLog2, kLog10, kLog1p, kSigmoid, kSilu;
extern const ComplexLoops kSin, kCos, kTan, kAsin, kAcos, kAtan;
extern const ComplexLoops kSinh, kCosh, kTanh, kAsinh, kAcosh, kAtanh;

/// These take their last operand as a constant.
extern const ComplexLoops kPowOfNumber, kLerpByNumber;

}  // namespace rush::cpu::complex_loops
