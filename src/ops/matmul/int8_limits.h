#pragma once

#include <rushlight/scalar_type.h>

#include <cstdint>

namespace rush {

/// This many products of at most 255 x 255 fit in an int32.
inline constexpr int64_t kMaxInt8Depth = 32768;

inline bool is_8_bit_level(ScalarType dtype) { return dtype == kChar || dtype == kByte; }

/// Whether `number` is one of the levels of int8 or uint8.
inline bool is_level_of(ScalarType dtype, double number) {
  const double least = dtype == kChar ? INT8_MIN : 0;
  return number >= least && number <= least + UINT8_MAX && number == static_cast<int>(number);
}

}  // namespace rush
