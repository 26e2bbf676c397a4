#pragma once

// The conversions of <rushlight/float8.h>, inline, so that a device's kernels can have them too.

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include <rushlight/float8.h>

#include "core/host_device.h"

namespace rush::float8_codes {

using detail::Float8Format;

inline constexpr uint8_t kSign = 0x80;

/// A format with a sign bit. Each code here is that of a positive number.
struct SignedFormat {
  int mantissa_bits;
  int bias;
  uint8_t largest;
  /// What a larger number becomes: the largest, infinity or NaN.
  uint8_t overflow;
  /// The "uz" formats have one zero, and spend the code of the negative one on NaN.
  uint8_t nan;
};

constexpr SignedFormat signed_format(Float8Format name) {
  switch (name) {
    case Float8Format::E4m3fn:
      return {.mantissa_bits = 3, .bias = 7, .largest = 0x7e, .overflow = 0x7e, .nan = 0x7f};
    case Float8Format::E5m2:
      return {.mantissa_bits = 2, .bias = 15, .largest = 0x7b, .overflow = 0x7c, .nan = 0x7f};
    case Float8Format::E4m3fnuz:
      return {.mantissa_bits = 3, .bias = 8, .largest = 0x7f, .overflow = kSign, .nan = kSign};
    default:
      return {.mantissa_bits = 2, .bias = 16, .largest = 0x7f, .overflow = kSign, .nan = kSign};
  }
}

/// To nearest, ties to even.
RUSH_HOST_DEVICE inline uint32_t encode_magnitude(float magnitude, const SignedFormat& format) {
  const auto bits = std::bit_cast<uint32_t>(magnitude);
  const uint32_t rebias = static_cast<uint32_t>(127 - format.bias) << 23;
  if (bits < rebias + (1U << 23)) {
    const auto steps_per_unit = static_cast<float>(1 << (format.bias - 1 + format.mantissa_bits));
    return static_cast<uint32_t>(std::nearbyint(magnitude * steps_per_unit));
  }
  const int dropped = 23 - format.mantissa_bits;
  return (bits - rebias + (1U << (dropped - 1)) - 1 + ((bits >> dropped) & 1)) >> dropped;
}

/// An exponent alone. With no mantissa bit to make even, ties go up, except that to the lowest
/// code.
RUSH_HOST_DEVICE inline uint8_t encode_power_of_two(float value) {
  const uint32_t bits = std::bit_cast<uint32_t>(std::abs(value));
  constexpr uint32_t kHalfStep = 1U << 22;
  const uint32_t code = bits == kHalfStep ? 0 : (bits + kHalfStep) >> 23;
  return static_cast<uint8_t>(code < 255 ? code : 255);
}

RUSH_HOST_DEVICE inline uint8_t encode(float value, Float8Format name) {
  if (name == Float8Format::E8m0fnu) return encode_power_of_two(value);
  const SignedFormat format = signed_format(name);
  uint32_t code = std::isnan(value) ? format.nan : encode_magnitude(std::abs(value), format);
  if (!std::isnan(value) && code > format.largest) code = format.overflow;
  const bool is_negative = std::signbit(value) && (code != 0 || format.nan != kSign);
  return static_cast<uint8_t>(is_negative ? code | kSign : code);
}

RUSH_HOST_DEVICE inline float decode(uint8_t bits, Float8Format name) {
  constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
  if (name == Float8Format::E8m0fnu) return bits == 255 ? kNaN : std::ldexp(1.0F, bits - 127);
  const SignedFormat format = signed_format(name);
  if (bits == format.nan) return kNaN;
  const int code = bits & ~kSign;
  const int exponent = code >> format.mantissa_bits;
  const int unit = 1 << format.mantissa_bits;
  const int significand = code % unit + (exponent == 0 ? 0 : unit);
  float magnitude = std::ldexp(static_cast<float>(significand),
                               (exponent == 0 ? 1 : exponent) - format.bias - format.mantissa_bits);
  if (code > format.largest) {
    magnitude = code == format.overflow ? std::numeric_limits<float>::infinity() : kNaN;
  }
  return (bits & kSign) != 0 ? -magnitude : magnitude;
}

}  // namespace rush::float8_codes
