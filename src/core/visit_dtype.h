#pragma once

#include <type_traits>

#include <rushlight/scalar_type.h>

#include "core/check.h"

namespace rush {

[[noreturn]] void fail_unsupported_dtype(ScalarType dtype);

// Each of these calls `body` with the element type of `dtype`, and throws for other dtypes:
//   visit_floating(self.dtype(), [&]<class T>() { ... });

template <class Body>
decltype(auto) visit_floating(ScalarType dtype, Body&& body) {
  switch (dtype) {
    case kFloat:
      return body.template operator()<float>();
    case kDouble:
      return body.template operator()<double>();
    case kHalf:
      return body.template operator()<Half>();
    case kBFloat16:
      return body.template operator()<BFloat16>();
    default:
      fail_unsupported_dtype(dtype);
  }
}

/// Without bool.
template <class Body>
decltype(auto) visit_integral(ScalarType dtype, Body&& body) {
  switch (dtype) {
    case kByte:
      return body.template operator()<uint8_t>();
    case kChar:
      return body.template operator()<int8_t>();
    case kShort:
      return body.template operator()<int16_t>();
    case kInt:
      return body.template operator()<int32_t>();
    case kLong:
      return body.template operator()<int64_t>();
    default:
      fail_unsupported_dtype(dtype);
  }
}

/// Without bool.
template <class Body>
decltype(auto) visit_numeric(ScalarType dtype, Body&& body) {
  return isFloatingType(dtype) ? visit_floating(dtype, body) : visit_integral(dtype, body);
}

/// The ten ordinary dtypes: bool, and those above.
template <class Body>
decltype(auto) visit_dtype(ScalarType dtype, Body&& body) {
  return dtype == kBool ? body.template operator()<bool>() : visit_numeric(dtype, body);
}

/// Without complex half.
template <class Body>
decltype(auto) visit_complex(ScalarType dtype, Body&& body) {
  if (dtype == kComplexFloat) return body.template operator()<Complex<float>>();
  if (dtype != kComplexDouble) fail_unsupported_dtype(dtype);
  return body.template operator()<Complex<double>>();
}

template <class Body>
decltype(auto) visit_floating_or_complex(ScalarType dtype, Body&& body) {
  return isComplexType(dtype) ? visit_complex(dtype, body) : visit_floating(dtype, body);
}

template <class Body>
decltype(auto) visit_float8(ScalarType dtype, Body&& body) {
  switch (dtype) {
    case kFloat8_e5m2:
      return body.template operator()<Float8_e5m2>();
    case kFloat8_e4m3fn:
      return body.template operator()<Float8_e4m3fn>();
    case kFloat8_e5m2fnuz:
      return body.template operator()<Float8_e5m2fnuz>();
    case kFloat8_e4m3fnuz:
      return body.template operator()<Float8_e4m3fnuz>();
    case kFloat8_e8m0fnu:
      return body.template operator()<Float8_e8m0fnu>();
    default:
      fail_unsupported_dtype(dtype);
  }
}

/// Every dtype whose elements are numbers, which quantized ones are not.
template <class Body>
decltype(auto) visit_any_dtype(ScalarType dtype, Body&& body) {
  if (dtype == kUInt16) return body.template operator()<uint16_t>();
  if (dtype == kUInt32) return body.template operator()<uint32_t>();
  if (dtype == kUInt64) return body.template operator()<uint64_t>();
  if (dtype == kComplexHalf) return body.template operator()<Complex<Half>>();
  if (isComplexType(dtype)) return visit_complex(dtype, body);
  return isFloat8Type(dtype) ? visit_float8(dtype, body) : visit_dtype(dtype, body);
}

/// Room for one element of any dtype.
struct alignas(16) AnyElement {
  std::byte bytes[16] = {};
};

/// The type that arithmetic on `T` is done in.
template <class T>
using ComputeType =
    std::conditional_t<std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>, float, T>;

constexpr ScalarType compute_dtype(ScalarType dtype) {
  if (dtype == kComplexHalf) return kComplexFloat;
  return isReducedFloatingType(dtype) ? kFloat : dtype;
}

}  // namespace rush
