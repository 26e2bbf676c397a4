#include <rushlight/scalar.h>

#include <cmath>
#include <limits>

#include "core/check.h"
#include "core/visit_dtype.h"

namespace rush {

bool Scalar::fits(ScalarType dtype) const {
  if (dtype == kBool) return true;
  if (isFloatingType(dtype)) {
    const double value = toDouble();
    return !std::isfinite(value) || visit_floating(dtype, [&]<class T>() {
      return std::abs(value) <= static_cast<double>(std::numeric_limits<T>::max());
    });
  }
  return visit_integral(dtype, [&]<class T>() {
    using Limits = std::numeric_limits<T>;
    if (isFloatingPoint()) {
      // The largest int64 rounds up to 2^63 as a double, which does not fit.
      return real_ >= static_cast<double>(Limits::min()) &&
             real_ <= static_cast<double>(Limits::max()) && real_ < 0x1p63;
    }
    // Negative integers wrap into an unsigned type, so that `x + (-1)` works on uint8.
    const int64_t lowest = Limits::is_signed ? Limits::min() : -int64_t{Limits::max()};
    return integer_ >= lowest && integer_ <= Limits::max();
  });
}

void Scalar::check_fits(ScalarType dtype) const {
  check(fits(dtype), "the value {} cannot be converted to {} without overflow", *this, dtype);
}

Scalar Scalar::operator-() const {
  check(!isBoolean(), "a bool cannot be negated");
  if (isFloatingPoint()) return -real_;
  return static_cast<int64_t>(0 - static_cast<uint64_t>(integer_));
}

}  // namespace rush
