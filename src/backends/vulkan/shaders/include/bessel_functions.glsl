// An order is 0 or 1.

// From here up, the smallest term of Hankel's expansions, about e^-2x, is negligible.
const Number kAsymptoticBessel = TERMS(9, 19);
// Up to here, K's power series does not cancel much.
const Number kSeriesK = 2;
const Number kEulerGamma = Number(0.5772156649015329LF);

// The ratio of term `k` of Hankel's expansions to the one before.
Number hankel_ratio(Number order, Number k, Number x) {
  return (4 * order * order - (2 * k - 1) * (2 * k - 1)) / (8 * k * x);
}

struct Oscillation {
  Number j;
  Number y;
};

// For the phase x - pi / 4. The expansion is cut at its smallest term.
Oscillation by_hankel(Number order, Number x) {
  Number even = 1, odd = 0, term = 1;
  for (Number k = 1; k < 2 * x && abs(term) > kNegligible; k += 2) {
    term *= hankel_ratio(order, k, x);
    odd += term;
    term *= -hankel_ratio(order, k + 1, x);
    even += term;
  }
  // Taking pi / 4 from a large x would round it.
  const Number sine = sin_of(x), cosine = cos_of(x);
  const Number sum = cosine + sine, difference = sine - cosine;
  const Number scale = 1 / (kRootOfPi * sqrt(x));
  return Oscillation(scale * (even * sum - odd * difference),
                     scale * (even * difference + odd * sum));
}

// Miller's method: J's recurrence is stable downwards, and J0 + 2 J2 + 2 J4 + ... is 1. Neumann's
// series gives Y0 from the even orders, and its derivative gives Y1 from the odd ones.
Oscillation by_miller(int order, Number x) {
  Number above = 0, even = power_of_two(-kBias / 2), total = 0, series = 0;
  for (int k = int(x + TERMS(5, 9) * sqrt(x)) / 2 + TERMS(2, 4); k > 0; --k) {
    const Number below = 4 * k / x * even - above;
    total += 2 * even;
    series += (k % 2 == 0 ? 1 : -1) * (order == 0 ? -2 * even : below - above) / k;
    even = (4 * k - 2) / x * below - even;
    above = below;
  }
  total += even;
  const Number j = (order == 0 ? even : above) / total;
  const Number pole = order == 0 ? 0 : even / total / x;
  return Oscillation(j, 2 / kPi * ((log_of(x / 2) + kEulerGamma) * j - pole + series / total));
}

// As in PyTorch, an infinite phase gives NaN.
Oscillation bessel_j_and_y(int order, Number x) {
  const Number size = abs(x);
  Oscillation found;
  if (size * size < kNegligible) {
    const Number y = order == 0 ? log_of(size) - kLogOf2 + kEulerGamma : -1 / size;
    found = Oscillation(order == 0 ? 1 : size / 2, 2 / kPi * y);
  } else if (size < kAsymptoticBessel) {
    found = by_miller(order, size);
  } else {
    found = by_hankel(order, size);
    if (order == 1) found = Oscillation(found.y, -found.j);
  }
  return Oscillation(order == 1 && has_sign(x) ? -found.j : found.j, x < 0 ? kNaN : found.y);
}

// The scaled one is e^-|x| I(x).
Number bessel_i(int order, Number x, bool is_scaled) {
  const bool is_near = abs(x) < kAsymptoticBessel;
  Number term = is_near && order == 1 ? abs(x) / 2 : 1, sum = term;
  for (Number k = 1; abs(term) > kNegligible * sum; ++k) {
    term *= is_near ? x * x / (4 * k * (k + order)) : -hankel_ratio(order, k, abs(x));
    sum += term;
  }
  if (!is_near) sum /= sqrt(2 * kPi) * sqrt(abs(x));
  if (is_near == is_scaled) sum *= exp_of(is_scaled ? -abs(x) : abs(x));
  return order == 1 ? with_sign_of(sum, x) : sum;
}

Number k_by_series(int order, Number x) {
  if (x <= 0) return x == 0 ? kInfinity : kNaN;
  Number term = order == 0 ? 1 : x / 2;
  Number weight = log_of(x) - kLogOf2 + kEulerGamma - Number(order) / 2;
  Number sum = term * weight;
  for (Number k = 1; term > kNegligible / 16; ++k) {
    term *= x * x / (4 * k * (k + order));
    weight -= (1 / k + 1 / (k + order)) / 2;
    sum += term * weight;
  }
  return order == 0 ? -sum : 1 / x + sum;
}

// e^x K(x), for an order that need not be whole.
Number scaled_k_by_quadrature(Number order, Number x) {
  const Number kStep = Number(0.3LF);
  Number sum = 0;
  for (int i = 0; i < TERMS(15, 22); ++i) {
    const Number square = kStep * i * kStep * i;
    const Number height = 1 + square / x;
    const Number weight = (i == 0 ? kStep : 2 * kStep) * exp_of(-square);
    sum += weight * cosh_of(order * acosh_of(height)) / sqrt(height + 1);
  }
  return sum / sqrt(x);
}

// The scaled one is e^x K(x).
Number bessel_k(int order, Number x, bool is_scaled) {
  if (x <= kSeriesK) return k_by_series(order, x) * (is_scaled ? exp_of(x) : 1);
  return scaled_k_by_quadrature(order, x) * (is_scaled ? 1 : exp_of(-x));
}

Number airy_by_series(Number x) {
  Number first = Number(0.35502805388781724LF), second = Number(-0.25881940379280680LF) * x;
  Number sum = first + second;
  for (Number n = 3; abs(first) + abs(second) > kNegligible / 64; n += 3) {
    first *= x * x * x / (n * (n - 1));
    second *= x * x * x / (n * (n + 1));
    sum += first + second;
  }
  return sum;
}

Number airy_ai(Number x) {
  if (!is_finite(x)) return kNaN;
  const Number third = 1 / Number(3);
  const Number zeta = 2 * third * abs(x) * sqrt(abs(x));
  // Here the series' cancellation and the expansion's smallest term meet.
  if (x < TERMS(-4, -7)) return by_hankel(third, zeta).j * sqrt(-x * third);
  if (x < 0 || zeta <= kSeriesK) return airy_by_series(x);
  return sqrt(x * third) / kPi * scaled_k_by_quadrature(third, zeta) * exp_of(-zeta);
}
