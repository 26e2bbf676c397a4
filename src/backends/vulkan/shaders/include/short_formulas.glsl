#include "../shared/formulas.h"
#include "activations.glsl"

Number minimum(Number a, Number b) { return b < a || is_nan(b) ? b : a; }
Number maximum(Number a, Number b) { return b > a || is_nan(b) ? b : a; }

Number short_formula(int formula, Number a, Number b, Number c) {
  switch (formula) {
    case kIdentity: return a;
    case kMultiplyAdd: return a + b * c;
    case kAdd: return a + b;
    case kSubtract: return a - b;
    case kMultiply: return a * b;
    case kNegate: return -a;
    case kAbs: return abs(a);
    case kSign: return Number(int(a > 0) - int(a < 0));
    case kMinimum: return minimum(a, b);
    case kMaximum: return maximum(a, b);
    case kClamp: return minimum(maximum(a, b), c);
    case kWhere: return a != 0 ? b : c;
    case kEqual: return Number(a == b);
    case kNotEqual: return Number(a != b);
    case kLess: return Number(a < b);
    case kLessOrEqual: return Number(a <= b);
#if defined(INT64)
    case kHasSign: return Number(a < 0);
    case kAnd: return a & b;
    case kOr: return a | b;
    case kXor: return a ^ b;
    // A negative count, or one of the width or more, shifts every bit out.
    case kShiftLeft: return Bits(b) < 64 ? a << int(b) : 0;
    case kShiftRight: return a >> (Bits(b) < 64 ? int(b) : 63);
    default: return a;
#else
    case kHasSign: return Number(has_sign(a));
    case kDivide: return a / b;
    case kSqrt: return a < 0 ? kNaN : sqrt(a);
    case kFloor: return floor(a);
    case kCeil: return ceil(a);
    case kTrunc: return trunc(a);
    case kRound: return nearest_whole(a);
    case kCopysign: return with_sign_of(a, b);
    case kExp: return exp_of(a);
    case kLog: return log_of(a);
    case kErf: return erf_of(a);
    default: return activated(formula - kActivate, a, b, c);
#endif
  }
}
