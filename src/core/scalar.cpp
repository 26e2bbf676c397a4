#include <rushlight/scalar.h>

#include <cmath>
#include <limits>

#include "core/check.h"
#include "core/visit_dtype.h"

namespace rush {

namespace {

bool fits_floating(double value, ScalarType dtype) {
  if (!std::isfinite(value)) return true;
  if (dtype == kFloat8_e8m0fnu) return value >= 0 && value <= 0x1p127;
  if (isFloat8Type(dtype)) {
    const bool has_wide_exponent = dtype == kFloat8_e5m2 || dtype == kFloat8_e5m2fnuz;
    return std::abs(value) <= (has_wide_exponent ? 57344 : dtype == kFloat8_e4m3fn ? 448 : 240);
  }
  return visit_floating(dtype, [&]<class T>() {
    return std::abs(value) <= static_cast<double>(std::numeric_limits<T>::max());
  });
}

}  // namespace

bool Scalar::fits(ScalarType dtype) const {
  if (dtype == kBool) return true;
  if (isComplexType(dtype)) {
    const ScalarType part = toRealValueType(dtype);
    return fits_floating(real_as<double>(), part) && fits_floating(imag_, part);
  }
  if (imag_ != 0) return false;
  if (isFloatingType(dtype)) return fits_floating(real_as<double>(), dtype);
  if (!isIntegralType(dtype, false)) fail_unsupported_dtype(dtype);

  const bool is_signed = isSignedType(dtype);
  const uint64_t largest = UINT64_MAX >> (64 - 8 * elementSize(dtype) + (is_signed ? 1 : 0));
  if (!isIntegral(true)) {
    // The largest 64-bit integers round up as doubles, to a power of two that does not fit.
    const double beyond = static_cast<double>(largest) + 1;
    return real_ >= (is_signed ? -beyond : 0) && real_ <= static_cast<double>(largest) &&
           real_ < beyond;
  }
  const auto bits = static_cast<uint64_t>(integer_);
  if (type_ == kUInt64 || integer_ >= 0) return bits <= largest;
  // Negative integers wrap into an unsigned type, so that `x + (-1)` works on uint8.
  return 0 - bits <= (is_signed ? largest + 1 : largest);
}

void Scalar::check_fits(ScalarType dtype) const {
  check(fits(dtype), "the value {} cannot be converted to {} without overflow", *this, dtype);
}

Scalar Scalar::operator-() const {
  check(!isBoolean(), "a bool cannot be negated");
  if (isFloatingPoint()) return -real_;
  if (isComplex()) return -toComplexDouble();
  if (type_ == kUInt64) check_fits(kLong);
  return static_cast<int64_t>(0 - static_cast<uint64_t>(integer_));
}

}  // namespace rush
