// The steps of a pointwise shader. C++ and GLSL both read this file.

const int kIdentity = 0;
/// a + b c
const int kMultiplyAdd = 1;
const int kAdd = 2;
const int kSubtract = 3;
const int kMultiply = 4;
const int kNegate = 5;
const int kAbs = 6;
const int kSign = 7;
/// NaN on either side gives NaN.
const int kMinimum = 8;
const int kMaximum = 9;
const int kClamp = 10;
const int kWhere = 11;

// These give bools.
const int kEqual = 12;
const int kNotEqual = 13;
const int kLess = 14;
const int kLessOrEqual = 15;
const int kHasSign = 16;

// For integers.
const int kAnd = 17;
const int kOr = 18;
const int kXor = 19;
const int kShiftLeft = 20;
const int kShiftRight = 21;

// For real numbers.
const int kDivide = 22;
const int kSqrt = 23;
const int kFloor = 24;
const int kCeil = 25;
const int kTrunc = 26;
const int kRound = 27;
const int kCopysign = 28;
const int kExp = 29;
const int kLog = 30;
const int kErf = 31;
/// Its arguments are x, alpha and beta. Add an `Activation` to it.
const int kActivate = 32;

// Only a second shader has those from here on, since they are slow to compile.
const int kFirstLongFormula = 48;
const int kTruncatedQuotient = 48;
const int kFlooredQuotient = 49;
const int kFmod = 50;
const int kRemainder = 51;
const int kPow = 52;
const int kGcd = 53;
const int kExp2 = 54;
const int kExpm1 = 55;
const int kLog2 = 56;
const int kLog1p = 57;
const int kSin = 58;
const int kCos = 59;
const int kAtan2 = 60;
const int kHypot = 61;
const int kSinh = 62;
const int kCosh = 63;
const int kAsinh = 64;
const int kAcosh = 65;
const int kErfc = 66;
/// As frexp gives it.
const int kExponent = 67;
const int kLdexp = 68;
const int kLgamma = 69;
const int kDigamma = 70;
const int kErfcx = 71;
/// The inverse of erfc, from 0 to 1.
const int kErfcinv = 72;

const int kMostSteps = 8;
const int kMostInputs = 5;
const int kMostOutputs = 2;
const int kMostArguments = 3;
/// Stands for a step's own constant, where other numbers name an input or an earlier step.
const int kConstantArgument = 15;
