// The classical orthogonal polynomials. A degree is rounded towards zero, and one that is negative
// gives 0.

const Number kHighestChebyshevRecurrence = 32;

Number chebyshev_by_angle(int kind, Number x, Number n) {
  // Mirroring swaps the third kind and the fourth.
  if (x < 0 && kind >= kChebyshevV) kind = kChebyshevV + kChebyshevW - kind;
  const Number sign = x < 0 && !is_even(n) ? -1 : 1;
  const Number angle = atan2_of(sqrt((1 - x) * (1 + x)), abs(x));
  const Number shift = kind == kChebyshevT ? 0 : kind == kChebyshevU ? 1 : 0.5;
  if (kind == kChebyshevT || kind == kChebyshevV) {
    return sign * cos_of((n + shift) * angle) / cos_of(shift * angle);
  }
  return sign * (angle == 0 ? n / shift + 1 : sin_of((n + shift) * angle) / sin_of(shift * angle));
}

Number of_first_degree(int kind, Number x) {
  switch (kind) {
    case kChebyshevU:
    case kHermiteH: return 2 * x;
    case kChebyshevV: return 2 * x - 1;
    case kChebyshevW: return 2 * x + 1;
    case kLaguerre: return 1 - x;
    default: return x;
  }
}

// The polynomial of degree k + 1. Hermite's large terms cancel, so they are rounded as PyTorch's.
Number of_next_degree(int kind, Number x, Number k, Number p, Number previous, int dtype) {
  if (kind <= kChebyshevW) return 2 * x * p - previous;
  if (kind == kLaguerre) return ((2 * k + 1 - x) * p - k * previous) / (k + 1);
  if (kind == kLegendre) return ((2 * k + 1) * x * p - k * previous) / (k + 1);
  const int own = dtype == kDouble ? kDouble : kFloat;
  return rounded((kind == kHermiteH ? 2 : 1) * fma(x, p, rounded(-k * previous, own)), own);
}

// The host refuses a degree that takes too long, and this stops there.
Number polynomial(int kind, Number x, Number degree, Number highest, int dtype) {
  if (!(degree > -1 && degree < 9223372036854775808.0)) return 0;
  if (degree < 1) return 1;
  if (kind <= kChebyshevW && degree > kHighestChebyshevRecurrence && abs(x) <= 1) {
    return chebyshev_by_angle(kind, x, trunc(degree));
  }
  if (degree > highest) return kNaN;
  Number previous = 1, current = of_first_degree(kind, x);
  for (int k = 1; k < int(degree) && !isnan(current); ++k) {
    const Number next = of_next_degree(kind, x, k, current, previous, dtype);
    previous = current;
    current = next;
  }
  return current;
}
