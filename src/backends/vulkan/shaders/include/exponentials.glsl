// GLSL's own functions are too coarse to match PyTorch, and do not exist for doubles.

#if defined(FLOAT64)
const int kFractionBits = 52;
const int kBias = 1023;
#define TERMS(of_float, of_double) of_double
Bits bits_of(Number x) { return doubleBitsToUint64(x); }
#else
const int kFractionBits = 23;
const int kBias = 127;
#define TERMS(of_float, of_double) of_float
uint bits_of(Number x) { return floatBitsToUint(x); }
#endif

const Number kPi = Number(3.141592653589793LF);
const Number kLogOf2 = Number(0.6931471805599453LF);
// Its two parts. The first has so few digits that multiples of it are exact.
const Number kLogOf2High = Number(0.693145751953125LF);
const Number kLogOf2Low = Number(1.4286068203094173e-6LF);
const Number kRootOfHalf = Number(0.7071067811865476LF);

bool is_finite(Number x) { return abs(x) < kInfinity; }
bool is_even(Number x) { return x / 2 == floor(x / 2); }
bool has_sign(Number x) { return bits_of(x) >> TERMS(31, 63) != 0; }
Number with_sign_of(Number size, Number x) { return has_sign(x) ? -abs(size) : abs(size); }

// For the exponent of a normal number.
Number power_of_two(int exponent) { return number(Bits(exponent + kBias) << kFractionBits); }

// x 2^exponent, for an exponent up to twice as large.
Number scaled(Number x, int exponent) {
  precise const Number result = x * power_of_two(exponent >> 1) * power_of_two(exponent + 1 >> 1);
  return result;
}

// The floor of the logarithm to base 2, of a finite number that is not 0.
int exponent_of(Number x) {
  const int lift = abs(x) < power_of_two(1 - kBias) ? kFractionBits : 0;
  return int(bits_of(abs(x) * power_of_two(lift)) >> kFractionBits) - kBias - lift;
}

// e^x is 2^exponent (1 + the result).
Number split_exp(Number x, out int exponent) {
  const Number limit = (kBias + kFractionBits + 2) * kLogOf2;
  x = x > limit ? limit : x < -limit ? -limit : x;
  const Number whole = isnan(x) ? 0 : roundEven(x * (1 / kLogOf2));
  exponent = int(whole);
  precise const Number rest = x - whole * kLogOf2High - whole * kLogOf2Low;
  Number series = 1;
  [[unroll]] for (int n = TERMS(7, 13); n > 1; --n) series = 1 + rest * (1 / Number(n)) * series;
  return rest * series;
}

Number exp_of(Number x) {
  int exponent;
  const Number rest = split_exp(x, exponent);
  return scaled(1 + rest, exponent);
}

Number expm1_of(Number x) {
  int exponent;
  const Number rest = split_exp(x, exponent);
  if (exponent == 0) return x == 0 ? x : rest;
  return scaled(1 + rest, exponent) - 1;
}

// log(1 + x), for 1 + x between the roots of a half and of two. It is a series of atanh.
Number log_near_one(Number x) {
  const Number ratio = x / (2 + x);
  Number series = 0;
  [[unroll]] for (int n = TERMS(9, 21); n > 1; n -= 2)
    series = (series + 1 / Number(n)) * ratio * ratio;
  return x - ratio * (x - 2 * series);
}

// log(x) is exponent log(2) + the result.
Number split_log(Number x, out int exponent) {
  exponent = 0;
  if (!(x > 0 && x < kInfinity)) return x == 0 ? -kInfinity : x > 0 ? x : kNaN;
  exponent = exponent_of(x * kRootOfHalf) + 1;
  return log_near_one(scaled(x, -exponent) - 1);
}

Number log_of(Number x) {
  int exponent;
  const Number rest = split_log(x, exponent);
  return exponent * kLogOf2High + (rest + exponent * kLogOf2Low);
}

Number log1p_of(Number x) { return abs(x) < 0.29 ? log_near_one(x) : log_of(1 + x); }

Number sigmoid_of(Number x) { return 1 / (1 + exp_of(-x)); }

Number tanh_of(Number x) {
  const Number less_one = expm1_of(-2 * abs(x));
  return with_sign_of(less_one / (2 + less_one), x);
}

// log(e^a + e^b)
Number log_add_exp(Number a, Number b) {
  if (a == b) return a + kLogOf2;
  return (a > b ? a : b) + log1p_of(exp_of(-abs(a - b)));
}
