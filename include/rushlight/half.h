#pragma once

#include <bit>
#include <cstdint>
#include <limits>

namespace rush {

/// IEEE 754 binary16. It converts to and from `float`, which does all its arithmetic.
struct Half {
  uint16_t x;

  Half() = default;
  constexpr Half(float value) : x(round(value)) {}
  static constexpr Half from_bits(uint16_t bits) { return std::bit_cast<Half>(bits); }

  constexpr operator float() const {
    const uint32_t sign = uint32_t{x & 0x8000U} << 16;
    const uint32_t magnitude = x & 0x7fffU;
    uint32_t bits = (magnitude << 13) + kRebias;
    if (magnitude >= 0x7c00) bits |= kFloatInfinity;
    if (magnitude < 0x0400)
      bits = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    return std::bit_cast<float>(sign | bits);
  }

 private:
  static constexpr uint32_t kRebias = (127 - 15) << 23;
  static constexpr uint32_t kFloatInfinity = 0x7f800000;

  // To nearest, ties to even.
  static constexpr uint16_t round(float value) {
    const auto bits = std::bit_cast<uint32_t>(value);
    const uint32_t sign = (bits >> 16) & 0x8000;
    const uint32_t magnitude = bits & 0x7fffffff;
    uint32_t result = 0;
    if (magnitude >= std::bit_cast<uint32_t>(0x1p16F)) {
      result = magnitude > kFloatInfinity ? 0x7e00 : 0x7c00;
    } else if (magnitude < std::bit_cast<uint32_t>(0x1p-14F)) {
      // Floats from 0.5 to 1 are spaced as the subnormal halves are, so the addition rounds.
      result = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0xffff;
    } else {
      result = (magnitude - kRebias + 0xfff + ((magnitude >> 13) & 1)) >> 13;
    }
    return static_cast<uint16_t>(sign | result);
  }
};

/// The upper half of a `float`, which does all its arithmetic.
struct BFloat16 {
  uint16_t x;

  BFloat16() = default;
  constexpr BFloat16(float value) : x(round(value)) {}
  static constexpr BFloat16 from_bits(uint16_t bits) { return std::bit_cast<BFloat16>(bits); }

  constexpr operator float() const { return std::bit_cast<float>(uint32_t{x} << 16); }

 private:
  // To nearest, ties to even.
  static constexpr uint16_t round(float value) {
    const auto bits = std::bit_cast<uint32_t>(value);
    if ((bits & 0x7fffffff) > 0x7f800000) return 0x7fc0;
    return static_cast<uint16_t>((bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
  }
};

namespace detail {

template <class T, int kMantissaBits>
struct ShortFloatLimits {
  static constexpr bool is_specialized = true;
  static constexpr bool is_signed = true;
  static constexpr bool is_integer = false;
  static constexpr bool has_infinity = true;
  static constexpr bool has_quiet_NaN = true;
  static constexpr int digits = kMantissaBits + 1;

  static constexpr T min() { return T::from_bits(1 << kMantissaBits); }
  static constexpr T denorm_min() { return T::from_bits(1); }
  static constexpr T max() { return T::from_bits(infinity().x - 1); }
  static constexpr T lowest() { return T::from_bits(max().x | 0x8000); }
  static constexpr T epsilon() { return T(1.0F / (1 << kMantissaBits)); }
  static constexpr T infinity() { return T(std::numeric_limits<float>::infinity()); }
  static constexpr T quiet_NaN() { return T(std::numeric_limits<float>::quiet_NaN()); }
};

}  // namespace detail
}  // namespace rush

template <>
class std::numeric_limits<rush::Half> : public rush::detail::ShortFloatLimits<rush::Half, 10> {};
template <>
class std::numeric_limits<rush::BFloat16>
    : public rush::detail::ShortFloatLimits<rush::BFloat16, 7> {};
