#pragma once

#include <cstdint>

namespace rush {
namespace detail {

enum class Float8Format : uint8_t { E4m3fn, E5m2, E4m3fnuz, E5m2fnuz, E8m0fnu };

uint8_t encode_float8(float value, Float8Format format);
float decode_float8(uint8_t bits, Float8Format format);

template <Float8Format kFormat>
struct Float8 {
  uint8_t x;

  Float8() = default;
  Float8(float value) : x(encode_float8(value, kFormat)) {}
  operator float() const { return decode_float8(x, kFormat); }
};

}  // namespace detail

/// Floats of one byte, for storage. They convert to and from `float`, and have no arithmetic.
using Float8_e4m3fn = detail::Float8<detail::Float8Format::E4m3fn>;
using Float8_e5m2 = detail::Float8<detail::Float8Format::E5m2>;
using Float8_e4m3fnuz = detail::Float8<detail::Float8Format::E4m3fnuz>;
using Float8_e5m2fnuz = detail::Float8<detail::Float8Format::E5m2fnuz>;
using Float8_e8m0fnu = detail::Float8<detail::Float8Format::E8m0fnu>;

}  // namespace rush
