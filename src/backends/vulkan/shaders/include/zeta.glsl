// B(2), B(4), and so on.
const Number kBernoulli[] = {1 / Number(6),      -1 / Number(30),     1 / Number(42),
                             -1 / Number(30),    5 / Number(66),      -691 / Number(2730),
                             7 / Number(6),      -3617 / Number(510), 43867 / Number(798),
                             -174611 / Number(330)};

Number zeta_of_positive(Number s, Number q) {
  Number sum = 0;
  for (; q < s + 10; ++q) {
    const Number term = pow_of(q, -s);
    sum += term;
    if (term <= kNegligible * sum) return sum;
  }
  Number correction = 0.5, weight = s / (2 * q);
  for (int i = 0; i < kBernoulli.length(); ++i) {
    const Number n = 2 * i + 2;
    correction += kBernoulli[i] * weight;
    weight *= (s + n - 1) / q * (s + n) / q / ((n + 1) * (n + 2));
  }
  return sum + pow_of(q, 1 - s) * (1 / (s - 1) + correction / q);
}

// The sum of (q + k)^-s over k from 0.
Number hurwitz_zeta(Number s, Number q) {
  if (s <= 1) return s == 1 ? kInfinity : kNaN;
  if (q <= 0 && q == floor(q)) return kInfinity;
  if (isnan(s + q) || q < 0 && s != floor(s)) return kNaN;
  if (q > 0) return zeta_of_positive(s, q);
  const Number negatives = zeta_of_positive(s, ceil(q) - q) - zeta_of_positive(s, 1 - q);
  return zeta_of_positive(s, q - floor(q)) + (is_even(s) ? negatives : -negatives);
}

// For a whole order above 0.
Number polygamma(Number x, Number order) {
  if (order == 1 && x == -kInfinity) return kNaN;
  Number factorial = 1;
  for (Number k = 2; k <= order && !isinf(factorial); ++k) factorial *= k;
  return (is_even(order) ? -factorial : factorial) * hurwitz_zeta(order + 1, x);
}
