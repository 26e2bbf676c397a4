// The bits of 2 / pi, after 64 zeros.
const uint kTwoOverPi[] = {
    0x00000000u, 0x00000000u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u,
    0x3c439041u, 0xfe5163abu, 0xdebbc561u, 0xb7246e3au, 0x424dd2e0u, 0x06492eeau, 0x09d1921cu,
    0xfe1deb1cu, 0xb129a73eu, 0xe88235f5u, 0x2ebb4484u, 0xe99c7026u, 0xb45f7e41u, 0x3991d639u,
    0x835339f4u, 0x9c845f8bu, 0xbdf9283bu, 0x1ff897ffu, 0xde05980fu, 0xef2f118bu, 0x5a0a6d1fu,
    0x6d367ecfu, 0x27cb09b7u, 0x4f463f66u, 0x9e5fea2du, 0x7527bac7u, 0xebe5f17bu, 0x3d0739f7u,
    0x8a5292eau, 0x6bfb5fb1u, 0x1f8d5d08u,
};

// The 32 of them from bit `first` on.
Bits bits_of_two_over_pi(int first) {
  const Bits pair = Bits(kTwoOverPi[first / 32]) << 32 | kTwoOverPi[first / 32 + 1];
  return pair >> 32 - first % 32 & 0xffffffffUL;
}

// x is quadrant pi / 2 + the result, however large it is: Payne and Hanek's method. The bits of
// 2 / pi that only add whole turns are skipped, and the next 128 multiply the digits of x.
Number reduce_angle(Number x, out int quadrant) {
  quadrant = 0;
  if (x <= kPi / 4) return x;
  if (!is_finite(x)) return kNaN;
  const int exponent = exponent_of(x) - kFractionBits;
  const Bits digits = Bits(scaled(x, -exponent));
  const int first = exponent + 62;
  const Bits low_digits = digits & 0xffffffffUL;
  const Bits high_digits = digits >> 32;
  // Four words of the product, from the lowest. The top two bits count quadrants.
  Bits words[4];
  Bits carry = 0;
  Bits previous = 0;
  [[unroll]] for (int i = 0; i < 4; ++i) {
    const Bits factor = bits_of_two_over_pi(first + 32 * (3 - i));
    const Bits low = low_digits * factor;
    const Bits sum = carry + (low & 0xffffffffUL) + high_digits * previous;
    words[i] = sum & 0xffffffffUL;
    carry = (sum >> 32) + (low >> 32);
    previous = factor;
  }
  const Bits top = words[3] << 32 | words[2];
  quadrant = int(top + (1UL << 61) >> 62);
  const Number fraction = Number(int64_t(top << 2)) + Number(words[1]) * power_of_two(-30);
  return fraction * power_of_two(-65) * kPi;
}

// sin(x + quarter_turns pi / 2), for x that is not negative.
Number turned_sine(Number x, int quarter_turns) {
  int quadrant;
  const Number rest = reduce_angle(x, quadrant);
  quadrant += quarter_turns;
  const int odd = 1 - (quadrant & 1);
  Number series = 1;
  [[unroll]] for (int n = TERMS(10, 18); n > 0; n -= 2) {
    series = 1 - series * rest * rest / Number((n + odd) * (n + odd - 1));
  }
  if (odd == 1) series *= rest;
  return (quadrant & 2) != 0 ? -series : series;
}

Number sin_of(Number x) { return turned_sine(abs(x), has_sign(x) ? 2 : 0); }
Number cos_of(Number x) { return turned_sine(abs(x), 1); }

// For x from 0 to 1.
Number small_atan(Number x) {
  const bool is_turned = x > Number(0.41421356);
  if (is_turned) x = (x - 1) / (x + 1);
  Number series = 0;
  [[unroll]] for (int n = TERMS(19, 43); n > 1; n -= 2) series = -(series + 1 / Number(n)) * x * x;
  return (is_turned ? kPi / 4 : 0) + (x + x * series);
}

Number atan2_of(Number y, Number x) {
  if (isnan(x) || isnan(y)) return kNaN;
  const Number smaller = min(abs(x), abs(y));
  const Number larger = max(abs(x), abs(y));
  Number angle = smaller == 0 ? 0 : smaller == larger ? kPi / 4 : small_atan(smaller / larger);
  if (abs(y) > abs(x)) angle = kPi / 2 - angle;
  return with_sign_of(has_sign(x) ? kPi - angle : angle, y);
}

Number hypot_of(Number x, Number y) {
  if (isinf(x) || isinf(y)) return kInfinity;
  if (isnan(x) || isnan(y)) return kNaN;
  const Number larger = max(abs(x), abs(y));
  if (larger == 0) return 0;
  const int exponent = exponent_of(larger);
  x = scaled(x, -exponent);
  y = scaled(y, -exponent);
  return scaled(sqrt(x * x + y * y), exponent);
}

// From here on, 1 vanishes beside a square.
#define kHuge power_of_two(kFractionBits / 2 + 2)

Number asinh_of(Number x) {
  const Number size = abs(x);
  if (size > kHuge) return with_sign_of(log_of(size) + kLogOf2, x);
  return with_sign_of(log1p_of(size + x * x / (1 + sqrt(1 + x * x))), x);
}

Number acosh_of(Number x) {
  if (x > kHuge) return log_of(x) + kLogOf2;
  return x >= 1 ? log1p_of(x - 1 + sqrt((x - 1) * (x + 1))) : kNaN;
}

// e^|x| / 2, which may be finite where e^|x| is not.
Number half_exp(Number x) {
  int exponent;
  const Number rest = split_exp(abs(x), exponent);
  return scaled(1 + rest, exponent - 1);
}

Number cosh_of(Number x) { return half_exp(x) + 1 / (4 * half_exp(x)); }

Number sinh_of(Number x) {
  if (abs(x) > 20) return with_sign_of(half_exp(x), x);
  const Number less_one = expm1_of(abs(x));
  return with_sign_of((less_one + less_one / (less_one + 1)) / 2, x);
}
