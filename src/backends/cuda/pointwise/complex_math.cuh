#pragma once

// The elementary functions of complex numbers, in the namespace of their argument, where formulas
// look for them. Those with branch cuts follow Kahan, so the sign of a zero picks the side.

#include <cmath>
#include <numbers>

#include <rushlight/complex.h>

#include "core/host_device.h"
#include "ops/pointwise/complex_near_zero.h"

namespace rush {
namespace cuda_backend {

constexpr Complex<double> times_i(Complex<double> z) { return {-z.imag(), z.real()}; }
constexpr Complex<double> over_i(Complex<double> z) { return {z.imag(), -z.real()}; }
constexpr Complex<double> scaled(Complex<double> z, double factor) {
  return {z.real() * factor, z.imag() * factor};
}

/// `first` cos y + i `second` sin y. A zero `y` stays, even if `second` is infinite.
[[gnu::noinline]] RUSH_HOST_DEVICE inline Complex<double> turned(double first, double second,
                                                                 double y) {
  return {first * std::cos(y), y == 0 ? y * std::copysign(1.0, second) : second * std::sin(y)};
}

}  // namespace cuda_backend

RUSH_HOST_DEVICE inline double abs(Complex<double> z) { return std::hypot(z.real(), z.imag()); }

[[gnu::noinline]] RUSH_HOST_DEVICE inline Complex<double> sqrt(Complex<double> z) {
  const double x = z.real(), y = z.imag();
  if (std::isinf(y) || (x == 0 && y == 0)) return {std::abs(y), y};
  const double larger = std::sqrt(std::abs(x) / 2 + std::hypot(x / 2, y / 2));
  if (x >= 0) return {larger, y / (2 * larger)};
  return {std::abs(y) / (2 * larger), std::copysign(larger, y)};
}

[[gnu::noinline]] RUSH_HOST_DEVICE inline Complex<double> exp(Complex<double> z) {
  const double length = std::exp(z.real());
  if (std::isinf(z.real()) && !std::isfinite(z.imag())) {
    return {length, length == 0 ? 0 : 0 * z.imag()};
  }
  return cuda_backend::turned(length, length, z.imag());
}

RUSH_HOST_DEVICE inline Complex<double> exp2(Complex<double> z) {
  return exp(cuda_backend::scaled(z, std::numbers::ln2));
}

[[gnu::noinline]] RUSH_HOST_DEVICE inline Complex<double> log(Complex<double> z) {
  return {std::log(abs(z)), std::atan2(z.imag(), z.real())};
}

RUSH_HOST_DEVICE inline Complex<double> log2(Complex<double> z) {
  return cuda_backend::scaled(log(z), std::numbers::log2e);
}

RUSH_HOST_DEVICE inline Complex<double> log10(Complex<double> z) {
  return cuda_backend::scaled(log(z), std::numbers::log10e);
}

RUSH_HOST_DEVICE inline Complex<double> expm1(Complex<double> z) {
  return formulas::complex_expm1(z);
}

RUSH_HOST_DEVICE inline Complex<double> log1p(Complex<double> z) {
  return formulas::complex_log1p(z);
}

RUSH_HOST_DEVICE inline Complex<double> pow(Complex<double> base, Complex<double> exponent) {
  return exp(exponent * log(base));
}

[[gnu::noinline]] RUSH_HOST_DEVICE inline Complex<double> sinh(Complex<double> z) {
  return cuda_backend::turned(std::sinh(z.real()), std::cosh(z.real()), z.imag());
}

[[gnu::noinline]] RUSH_HOST_DEVICE inline Complex<double> cosh(Complex<double> z) {
  return cuda_backend::turned(std::cosh(z.real()), std::sinh(z.real()), z.imag());
}

[[gnu::noinline]] RUSH_HOST_DEVICE inline Complex<double> tanh(Complex<double> z) {
  const double x = z.real();
  if (std::isinf(x)) return {std::copysign(1.0, x), 0};
  const double slope = std::tan(z.imag());
  const double secant_squared = 1 + slope * slope;
  // From here up the real part rounds to 1, and the square of sinh would go on to overflow.
  if (std::abs(x) > 22) {
    return {std::copysign(1.0, x), 4 * slope / secant_squared * std::exp(-2 * std::abs(x))};
  }
  const double rise = std::sinh(x);
  const double divisor = 1 + secant_squared * rise * rise;
  return {secant_squared * std::sqrt(1 + rise * rise) * rise / divisor, slope / divisor};
}

[[gnu::noinline]] RUSH_HOST_DEVICE inline Complex<double> asin(Complex<double> z) {
  const Complex<double> less = sqrt({1 - z.real(), -z.imag()});
  const Complex<double> more = sqrt({1 + z.real(), z.imag()});
  return {std::atan2(z.real(), (less * more).real()),
          std::asinh(less.real() * more.imag() - less.imag() * more.real())};
}

[[gnu::noinline]] RUSH_HOST_DEVICE inline Complex<double> acosh(Complex<double> z) {
  const Complex<double> less = sqrt({z.real() - 1, z.imag()});
  const Complex<double> more = sqrt({z.real() + 1, z.imag()});
  return {std::asinh(less.real() * more.real() + less.imag() * more.imag()),
          2 * std::atan2(less.imag(), more.real())};
}

[[gnu::noinline]] RUSH_HOST_DEVICE inline Complex<double> atanh(Complex<double> z) {
  const double x = std::abs(z.real()), y = z.imag();
  return {std::copysign(std::log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4, z.real()),
          std::atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
}

RUSH_HOST_DEVICE inline Complex<double> acos(Complex<double> z) {
  const Complex<double> root = acosh(z);
  return {std::abs(root.imag()), std::copysign(root.real(), -z.imag())};
}

// The rest are those above, turned by a right angle.

RUSH_HOST_DEVICE inline Complex<double> sin(Complex<double> z) {
  return cuda_backend::over_i(sinh(cuda_backend::times_i(z)));
}

RUSH_HOST_DEVICE inline Complex<double> cos(Complex<double> z) {
  return cosh(cuda_backend::times_i(z));
}

RUSH_HOST_DEVICE inline Complex<double> tan(Complex<double> z) {
  return cuda_backend::over_i(tanh(cuda_backend::times_i(z)));
}

RUSH_HOST_DEVICE inline Complex<double> asinh(Complex<double> z) {
  return cuda_backend::over_i(asin(cuda_backend::times_i(z)));
}

RUSH_HOST_DEVICE inline Complex<double> atan(Complex<double> z) {
  return cuda_backend::over_i(atanh(cuda_backend::times_i(z)));
}

}  // namespace rush
