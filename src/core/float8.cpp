#include <rushlight/float8.h>

#include "core/float8_codes.h"

namespace rush::detail {

uint8_t encode_float8(float value, Float8Format format) {
  return float8_codes::encode(value, format);
}

float decode_float8(uint8_t bits, Float8Format format) {
  return float8_codes::decode(bits, format);
}

}  // namespace rush::detail
