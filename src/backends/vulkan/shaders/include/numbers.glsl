// The type that a shader computes in, and how elements of each dtype convert to it.

#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_spirv_intrinsics : require

// SignedZeroInfNanPreserve. Without it a driver may assume that every number is finite.
#if defined(FLOAT64)
spirv_execution_mode(capabilities = [4466], 4461, 64);
#else
spirv_execution_mode(capabilities = [4466], 4461, 32);
#endif

// As in `ScalarType`.
const int kByte = 0, kChar = 1, kShort = 2, kInt = 3, kLong = 4, kHalf = 5, kFloat = 6, kDouble = 7;
const int kBool = 11, kBFloat16 = 15;

#if defined(INT64)
#define Number int64_t
#define Quad i64vec4
#elif defined(FLOAT64)
#define Number double
#define Quad dvec4
#else
#define Number float
#define Quad vec4
#endif

// An element as it is stored, in the low bytes.
#define Bits uint64_t

int bytes_of(int type) {
  if (type == kLong || type == kDouble) return 8;
  if (type == kInt || type == kFloat) return 4;
  return type == kByte || type == kChar || type == kBool ? 1 : 2;
}

int64_t integer_from(Bits bits, int type) {
  // Not through `int`: Mesa 22.3 finds a widened -1 to be at least 0.
  const int spare = 64 - 8 * bytes_of(type);
  if (type == kChar || type == kShort || type == kInt) return int64_t(bits << spare) >> spare;
  return type == kBool ? int64_t(uint(bits) != 0) : int64_t(bits);
}

#if defined(INT64)

Number decode(Bits bits, int type) { return integer_from(bits, type); }
Bits encode(Number value, int type) { return type == kBool ? Bits(value != 0) : Bits(value); }
bool is_nan(Number value) { return false; }

// A `NumberBits` among the parameters.
Number number(Bits bits) { return Number(bits); }

#else

// GLSL's own conversions may flush small halves to zero, and need not round to nearest.
float from_half(uint bits) {
  const uint size = bits & 0x7fff;
  uint wide = (size << 13) + (size >= 0x7c00 ? 0x70000000 : 0x38000000);
  if (size < 0x400) wide = floatBitsToUint(float(size) / 16777216.0);
  return uintBitsToFloat(wide | (bits & 0x8000) << 16);
}

uint without_low_bits(uint bits, int count) {
  return (bits + (1 << count - 1) - 1 + (bits >> count & 1)) >> count;
}

uint to_half(float value) {
  const uint size = floatBitsToUint(value) & 0x7fffffff;
  uint narrow = min(without_low_bits(size - 0x38000000, 13), 0x7c00);
  if (size < 0x38800000) narrow = uint(roundEven(abs(value) * 16777216.0));
  if (size > 0x7f800000) narrow = 0x7e00;
  return narrow | floatBitsToUint(value) >> 16 & 0x8000;
}

Number decode(Bits bits, int type) {
#if defined(FLOAT64)
  if (type == kDouble) return uint64BitsToDouble(bits);
#endif
  if (type == kFloat) return uintBitsToFloat(uint(bits));
  if (type == kHalf) return from_half(uint(bits));
  if (type == kBFloat16) return uintBitsToFloat(uint(bits) << 16);
  return Number(integer_from(bits, type));
}

Bits encode(Number value, int type) {
#if defined(FLOAT64)
  if (type == kDouble) return doubleBitsToUint64(value);
#endif
  const float single = float(value);
  if (type == kFloat) return floatBitsToUint(single);
  if (type == kHalf) return to_half(single);
  if (type == kBFloat16)
    return isnan(single) ? 0x7fc0 : without_low_bits(floatBitsToUint(single), 16);
  if (type == kBool) return Bits(value != 0);
  // Vulkan leaves NaN and values out of range undefined. This gives what the CPU gives.
  const bool is_narrow = type == kChar || type == kShort || type == kInt;
  const Number limit = is_narrow ? 2147483648.0 : 9223372036854775808.0;
  return Bits(int64_t(abs(value) < limit ? value : -limit));
}

bool is_nan(Number value) { return isnan(value); }

#if defined(FLOAT64)
Number number(Bits bits) { return uint64BitsToDouble(bits); }
#else
Number number(Bits bits) { return uintBitsToFloat(uint(bits)); }
#endif

// A tie goes to the even one, which Mesa 22.3's `roundEven` misses for doubles.
Number nearest_whole(Number x) {
#if defined(FLOAT64)
  const Number below = floor(x);
  if (x - below == 0.5) return 2 * roundEven(x / 2);
#endif
  return roundEven(x);
}

#define kInfinity Number(uintBitsToFloat(0x7f800000))
#define kNaN Number(uintBitsToFloat(0x7fc00000))

#endif

// What `value` becomes in a tensor of that dtype.
Number rounded(Number value, int type) {
  return decode(encode(value, type) & ~Bits(0) >> 64 - 8 * bytes_of(type), type);
}

int divided_up(int count, int size) { return (count + size - 1) / size; }
