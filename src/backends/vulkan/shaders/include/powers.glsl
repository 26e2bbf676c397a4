// Powers and remainders, of real numbers and of integers.

#if defined(INT64)

// A divisor of 0 is reported elsewhere. The smallest integer over -1 might trap.
Number truncated_quotient(Number a, Number b) { return b == 0 || b == -1 ? -a : a / b; }
Number fmod_of(Number a, Number b) { return a - truncated_quotient(a, b) * b; }

#else

// Exact: each subtraction is of neighbours within a factor of two.
Number fmod_of(Number a, Number b) {
  if (!is_finite(a) || isnan(b) || b == 0) return kNaN;
  Number rest = abs(a);
  while (rest >= abs(b)) {
    const int gap = exponent_of(rest) - exponent_of(b);
    Number multiple = scaled(scaled(abs(b), gap / 2), gap - gap / 2);
    if (multiple > rest) multiple /= 2;
    rest -= multiple;
  }
  return with_sign_of(rest, a);
}

// A device's division may fall just short of a whole quotient.
Number truncated_quotient(Number a, Number b) {
  const Number nearest = roundEven(a / b);
  return b == trunc(b) && a == trunc(a) && nearest * b == a ? nearest : trunc(a / b);
}

#endif

// Whether a quotient that was rounded towards zero, leaving `rest`, lies above the true one.
bool was_rounded_up(Number rest, Number divisor) { return rest != 0 && rest < 0 != divisor < 0; }

Number remainder_of(Number a, Number b) {
  const Number rest = fmod_of(a, b);
  return was_rounded_up(rest, b) ? rest + b : rest;
}

#if defined(INT64)

Number floored_quotient(Number a, Number b) {
  return truncated_quotient(a, b) - Number(was_rounded_up(fmod_of(a, b), b));
}

Number pow_of(Number base, Number exponent) {
  // A negative power is a fraction, which truncates to zero, unless the base is 1 or -1.
  if (exponent < 0 && abs(base) != 1) return 0;
  Number result = 1;
  for (Bits bits = Bits(exponent); bits != 0; bits >>= 1) {
    if ((bits & 1UL) != 0) result *= base;
    base *= base;
  }
  return result;
}

Number gcd_of(Number a, Number b) {
  Bits divisor = Bits(abs(a));
  for (Bits rest = Bits(abs(b)); rest != 0;) {
    const Bits next = divisor % rest;
    divisor = rest;
    rest = next;
  }
  return Number(divisor);
}

#else

Number floored_quotient(Number a, Number b) {
  if (b == 0) return a / b;
  const Number rest = fmod_of(a, b);
  const Number whole = roundEven((a - rest) / b - Number(was_rounded_up(rest, b)));
  return whole == 0 ? with_sign_of(0, a / b) : whole;
}

// The upper half of its digits, so that products of two such are exact.
Number upper_half(Number x) { return number(Bits(bits_of(x)) & ~0UL << (kFractionBits + 2) / 2); }

// a b, as `high` + the result.
Number split_product(Number a, Number b, out Number high) {
  high = upper_half(a) * upper_half(b);
  precise const Number low = (a - upper_half(a)) * upper_half(b) + a * (b - upper_half(b));
  return low;
}

// For a finite base above 0. The logarithm has twice the digits, since the exponent magnifies its
// error: it is twos log(2) + 2 atanh(ratio).
Number positive_pow(Number base, Number exponent) {
  const int twos = exponent_of(base * kRootOfHalf) + 1;
  const Number x = scaled(base, -twos) - 1;
  const Number ratio = upper_half(x / (2 + x));
  Number product;
  const Number product_low = split_product(ratio, x, product);
  precise const Number ratio_low = (x - 2 * ratio - product - product_low) / (2 + x);
  const Number whole_ratio = ratio + ratio_low;
  Number series = 0;
  [[unroll]] for (int n = TERMS(11, 23); n > 1; n -= 2) {
    series = (series + 1 / Number(n)) * whole_ratio * whole_ratio;
  }
  precise const Number small = 2 * (ratio_low + whole_ratio * series) + twos * kLogOf2Low;
  precise const Number high = twos * kLogOf2High + 2 * ratio + small;
  precise const Number low = twos * kLogOf2High - high + 2 * ratio + small;
  if (!(abs(high * exponent) < 2 * kBias)) return exp_of(high * exponent);

  Number power;
  const Number power_low = split_product(high, exponent, power) + low * exponent;
  precise const Number sum = power + power_low;
  precise const Number error = power - sum + power_low;
  int doublings;
  const Number rest = split_exp(sum, doublings);
  return scaled(1 + (rest + error * (1 + rest)), doublings);
}

Number pow_of(Number base, Number exponent) {
  if (exponent == 0 || base == 1 || base == -1 && isinf(exponent)) return 1;
  if (isnan(base) || isnan(exponent)) return kNaN;
  const bool is_whole = exponent == trunc(exponent);
  if (base < 0 && !isinf(base) && !is_whole) return kNaN;
  Number size = abs(base) > 1 == exponent > 0 ? kInfinity : 0;
  if (base != 0 && !isinf(base)) size = positive_pow(abs(base), exponent);
  const bool is_odd = is_whole && exponent / 2 != trunc(exponent / 2);
  return is_odd ? with_sign_of(size, base) : size;
}

#endif
