// The shares of gamma(a)'s integral below and above x.
struct GammaRatios {
  Number lower;
  Number upper;
};

// x / a - 1 - log(x / a), without cancellation where x is near a.
Number deviance(Number a, Number x) {
  const Number excess = (x - a) / a;
  if (abs(excess) > 0.25) return excess - log_of(x / a);
  const Number s = excess / (2 + excess);
  Number series = 0;
  for (int power = TERMS(11, 21); power > 1; power -= 2) series = (series + 2 / Number(power)) * s * s;
  return s * (excess - series);
}

// x^a e^-x / gamma(a)
Number gamma_density(Number a, Number x) {
  if (a < kLargeArgument) return exp_of(a * log_of(x) - x - positive_lgamma(a));
  return sqrt(a / (2 * kPi)) * exp_of(-a * deviance(a, x) - stirling_error(a));
}

GammaRatios by_series(Number a, Number x, Number density) {
  Number term = 1 / a, sum = term;
  for (Number n = a + 1; term > kNegligible * sum; ++n) {
    term *= x / n;
    sum += term;
  }
  const Number lower = isinf(sum) ? 1 : min(sum * density, 1);
  return GammaRatios(lower, 1 - lower);
}

GammaRatios by_continued_fraction(Number a, Number x, Number density) {
  // It converges long before, but a device's division may be too coarse to show that.
  const int kMostTerms = 1000;
  if (density == 0) return GammaRatios(1, 0);
  Number b = x + 1 - a, fraction = b, c = b, d = 0, change = 0;
  for (int n = 1; n < kMostTerms && abs(change - 1) > 8 * kNegligible; ++n) {
    b += 2;
    d = 1 / (b + n * (a - n) * d);
    c = b + n * (a - n) / c;
    change = c * d;
    fraction *= change;
  }
  return GammaRatios(1 - density / fraction, density / fraction);
}

GammaRatios by_uniform_expansion(Number a, Number x) {
  const Number mu = (x - a) / a;
  const Number eta = with_sign_of(sqrt(2 * deviance(a, x)), mu);
  Number first = 1 / mu - 1 / eta;
  Number second = 1 / (eta * eta * eta) - (1 / (mu * mu) + 1 / mu + 1 / Number(12)) / mu;
  if (abs(eta) < TERMS(0.1, 2e-3)) {
    first = -1 / Number(3) + eta * (1 / Number(12) - eta * (2 / Number(135) - eta / 864));
    second = -1 / Number(540) - eta / 288;
  }
  const Number z = eta * sqrt(a / 2);
  const Number rest = exp_of(-z * z) / sqrt(2 * kPi * a) * (first + second / a);
  return GammaRatios(erfc_of(-z) / 2 - rest, erfc_of(z) / 2 + rest);
}

GammaRatios gamma_ratios(Number a, Number x) {
  const GammaRatios neither = GammaRatios(kNaN, kNaN);
  if (a < 0 || x < 0 || a == 0 && !(x > 0) || a == kInfinity && x == a) return neither;
  if (a == 0 || x == kInfinity) return GammaRatios(1, 0);
  if (x == 0 || a == kInfinity) return GammaRatios(0, 1);
  if (isnan(a + x)) return neither;
  if (a > TERMS(100, 2e4)) return by_uniform_expansion(a, x);
  const Number density = gamma_density(a, x);
  if (x < a + 1) return by_series(a, x, density);
  return by_continued_fraction(a, x, density);
}
