#pragma once

// Every ordered dtype is compared as float32, float64 or int64, and sorted by an int64 key.

#include <bit>
#include <cmath>
#include <cstdint>

#include <rushlight/scalar_type.h>

#include "core/host_device.h"

namespace rush {

/// The dtype that holds every value of `dtype`.
constexpr ScalarType comparable_dtype(ScalarType dtype) {
  if (!isFloatingType(dtype)) return kLong;
  return dtype == kDouble ? kDouble : kFloat;
}

/// Keys are in the order of their values. The two zeros are equal, and NaN is the largest.
RUSH_HOST_DEVICE inline int64_t key_of(int64_t value) { return value; }

RUSH_HOST_DEVICE inline int64_t key_of(double value) {
  const auto bits = std::bit_cast<int64_t>(value);
  if (std::isnan(value)) return INT64_MAX;
  return bits < 0 ? -(bits & INT64_MAX) : bits;
}

/// Its lower half is zero, which a radix sort skips.
RUSH_HOST_DEVICE inline int64_t key_of(float value) {
  const auto bits = std::bit_cast<int32_t>(value);
  const int32_t key = bits < 0 ? -(bits & INT32_MAX) : bits;
  return int64_t{std::isnan(value) ? INT32_MAX : key} << 32;
}

}  // namespace rush
