#pragma once

// The same conversions as the back end's, without PTX.

namespace rush::fused {

inline float float16_value(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }

inline unsigned short float16_bits(float value) {
  return __builtin_bit_cast(unsigned short, static_cast<_Float16>(value));
}

inline float bfloat16_value(unsigned short bits) {
  return __builtin_bit_cast(float, static_cast<unsigned>(bits) << 16);
}

inline unsigned short bfloat16_bits(float value) {
  if (value != value) return 0x7FFF;
  const auto bits = __builtin_bit_cast(unsigned, value);
  return static_cast<unsigned short>((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

}  // namespace rush::fused
