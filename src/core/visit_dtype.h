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

template <class Body>
decltype(auto) visit_dtype(ScalarType dtype, Body&& body) {
  return dtype == kBool ? body.template operator()<bool>() : visit_numeric(dtype, body);
}

/// The type that arithmetic on `T` is done in.
template <class T>
using ComputeType =
    std::conditional_t<std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>, float, T>;

constexpr ScalarType compute_dtype(ScalarType dtype) {
  return isReducedFloatingType(dtype) ? kFloat : dtype;
}

}  // namespace rush
