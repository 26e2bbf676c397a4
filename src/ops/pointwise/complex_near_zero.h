#pragma once

// Two functions that no library has for complex numbers. `Number` is any complex type with a `log`.

#include "ops/pointwise/formula_basics.h"

namespace rush::formulas {

/// e^x cos y - 1 = expm1(x) cos y - 2 sin^2(y / 2), in which nothing cancels near zero.
template <class Number>
RUSH_HOST_DEVICE Number complex_expm1(Number z) {
  const auto sine = sin(z.imag() / 2);
  return {expm1(z.real()) * cos(z.imag()) - 2 * sine * sine, exp(z.real()) * sin(z.imag())};
}

/// |1 + z|^2 = 1 + x (2 + x) + y^2, so that a small z is never added to 1.
template <class Number>
RUSH_HOST_DEVICE Number complex_log1p(Number z) {
  const auto x = z.real();
  const auto y = z.imag();
  if (!(abs(x) < 0.5F && abs(y) < 0.5F)) return log(Number(1 + x, y));
  return {log1p(x * (2 + x) + y * y) / 2, atan2(y, 1 + x)};
}

}  // namespace rush::formulas
