// Up to here the series serves, and from here on the continued fraction.
const Number kErfSeriesEnd = 1;
const Number kRootOfPi = Number(1.772453850905516LF);

// e^(-x^2), with the square in two parts so that its rounding does not show.
Number gaussian_of(Number x) {
  if (abs(x) > 30) return 0;
  const Number high = trunc(x * 64) / 64;
  return exp_of(-high * high) * exp_of((high - x) * (high + x));
}

Number erf_by_series(Number x) {
  Number series = 0;
  [[unroll]] for (int n = TERMS(11, 19); n > 0; --n) {
    series = (1 / Number(2 * n + 1) + series) * x * x * (-1 / Number(n));
  }
  return (x + x * series) * (2 / kRootOfPi);
}

// e^(x^2) erfc(x), by Laplace's continued fraction.
Number scaled_erfc_by_fraction(Number x) {
  Number fraction = x;
  for (int n = TERMS(48, 220); n > 0; --n) fraction = x + Number(n) / 2 / fraction;
  return 1 / (kRootOfPi * fraction);
}

Number erfc_of(Number x) {
  if (abs(x) < kErfSeriesEnd) return 1 - erf_by_series(x);
  const Number tail = gaussian_of(x) * scaled_erfc_by_fraction(abs(x));
  return x < 0 ? 2 - tail : tail;
}

#if defined(FLOAT64)

Number erf_of(Number x) {
  return abs(x) < kErfSeriesEnd ? erf_by_series(x) : with_sign_of(1 - erfc_of(abs(x)), x);
}

// The chance that a standard normal number is below `x`.
Number normal_probability(Number x) { return erfc_of(-x * kRootOfHalf) / 2; }

#else

// The CPU's polynomials: one in the square, and one for the logarithm of erfc.
Number erf_of(Number x) {
  const float s = x * x;
  const float near =
      x + x * (0.12837917 +
               s * (-0.37612626 +
                    s * (0.11283579 +
                         s * (-0.026853347 +
                              s * (0.005187162 + s * (-0.0007997853 + s * 7.806903e-05))))));
  const float t = min(abs(x), 4) - 1;
  const float far =
      1 - exp2(-2.6684167 +
               t * (-3.807215 +
                    t * (-1.216503 + t * (-0.059225854 + t * (0.013057148 + t * -0.0016708013)))));
  return s > 1 ? with_sign_of(far, x) : near;
}

Number normal_probability(Number x) { return (1 + erf_of(x * kRootOfHalf)) / 2; }

#endif
