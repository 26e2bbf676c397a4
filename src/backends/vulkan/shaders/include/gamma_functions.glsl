// From here on the asymptotic series serve.
const Number kLargeArgument = TERMS(6, 15);
const Number kLogOfRootOfTwoPi = Number(0.9189385332046727LF);

// log(x!) less Stirling's formula, for a large argument.
Number stirling_error(Number x) {
  const Number s = 1 / (x * x);
  const Number tail = 1 / Number(1260) - s * (1 / Number(1680) - s * (1 / Number(1188)));
  return (1 / Number(12) - s * (1 / Number(360) - s * tail)) / x;
}

// For x above 0.
Number positive_lgamma(Number x) {
  if (x == 1 || x == 2) return 0;
  Number product = 1;
  for (; x < kLargeArgument; ++x) product *= x;
  return (x - 0.5) * (log_of(x) - 1) + (kLogOfRootOfTwoPi - 0.5) + stirling_error(x) -
         log_of(product);
}

Number lgamma_of(Number x) {
  if (isinf(x)) return kInfinity;
  const Number positive = positive_lgamma(x < 0 ? 1 - x : x);
  if (!(x < 0)) return positive;
  return log_of(kPi / abs(sin_of(kPi * (x - roundEven(x))))) - positive;
}

Number digamma_of(Number x) {
  if (x == 0) return with_sign_of(kInfinity, -x);
  Number sum = 0;
  if (x < 0) {
    const Number angle = kPi * (x - roundEven(x));
    if (angle == 0) return kNaN;
    sum = -kPi * cos_of(angle) / sin_of(angle);
    x = 1 - x;
  }
  for (; x < kLargeArgument; ++x) sum -= 1 / x;
  const Number s = 1 / (x * x);
  const Number tail = 1 / Number(252) - s * (1 / Number(240) - s * (1 / Number(132)));
  return sum + log_of(x) - 0.5 / x - s * (1 / Number(12) - s * (1 / Number(120) - s * tail));
}
