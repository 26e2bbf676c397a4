#include "ops/pointwise/cast_number.h"

#include "core/visit_dtype.h"

namespace rush {
namespace {

int64_t bits_of(const Scalar& whole) {
  return whole.type() == kUInt64 ? static_cast<int64_t>(whole.toUInt64()) : whole.toLong();
}

}  // namespace

Scalar cast_number(const Scalar& number, ScalarType dtype) {
  if (dtype == kBool) return number.toBool();
  if (isComplexType(dtype)) {
    const Complex<double> value = number.toComplexDouble();
    const auto part = [&](double x) { return cast_number(x, toRealValueType(dtype)).toDouble(); };
    return Complex<double>(part(value.real()), part(value.imag()));
  }
  return visit_any_dtype(dtype, [&]<class T>() -> Scalar {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<int64_t>(static_cast<T>(bits_of(number)));
    } else if constexpr (std::is_same_v<T, double> || ComplexNumber<T>) {
      return number.toDouble();
    } else {
      return T(static_cast<float>(number.toDouble()));
    }
  });
}

Scalar cast_constant(const Scalar& number, ScalarType dtype) {
  if (!isIntegralType(dtype, /*include_bool=*/true)) {
    return cast_number(number, isFloat8Type(dtype) ? kFloat : compute_dtype(dtype));
  }
  // As on the CPU, int8 and int16 are compared with the whole number.
  return cast_number(number, dtype == kChar || dtype == kShort ? kInt : dtype);
}

}  // namespace rush
