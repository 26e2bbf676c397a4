#pragma once

// Every ordered dtype is compared as float32, float64 or int64, and sorted by an int64 key.

#include <bit>
#include <cmath>
#include <cstdint>

#include <rushlight/scalar_type.h>

namespace rush::cpu {

/// The dtype that holds every value of `dtype`.
constexpr ScalarType comparable_dtype(ScalarType dtype) {
  if (!isFloatingType(dtype)) return kLong;
  return dtype == kDouble ? kDouble : kFloat;
}

/// Calls `body` with the element type of `comparable_dtype(dtype)`.
template <class Body>
decltype(auto) visit_comparable(ScalarType dtype, Body&& body) {
  if (!isFloatingType(dtype)) return body.template operator()<int64_t>();
  return dtype == kDouble ? body.template operator()<double>() : body.template operator()<float>();
}

/// Keys are in the order of their values. The two zeros are equal, and NaN is the largest.
inline int64_t key_of(int64_t value) { return value; }

inline int64_t key_of(double value) {
  const auto bits = std::bit_cast<int64_t>(value);
  if (std::isnan(value)) return INT64_MAX;
  return bits < 0 ? -(bits & INT64_MAX) : bits;
}

/// Its lower half is zero, which a radix sort skips.
inline int64_t key_of(float value) {
  const auto bits = std::bit_cast<int32_t>(value);
  const int32_t key = bits < 0 ? -(bits & INT32_MAX) : bits;
  return int64_t{std::isnan(value) ? INT32_MAX : key} << 32;
}

}  // namespace rush::cpu
