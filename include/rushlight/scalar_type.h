#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <type_traits>

#include <rushlight/half.h>

namespace rush {

/// The type of a tensor's elements. The numbers are libtorch's; the gaps are its complex and
/// quantized types.
enum class ScalarType : int8_t {
  Undefined = -1,
  Byte = 0,
  Char = 1,
  Short = 2,
  Int = 3,
  Long = 4,
  Half = 5,
  Float = 6,
  Double = 7,
  Bool = 11,
  BFloat16 = 15,
};
using Dtype = ScalarType;

inline constexpr ScalarType kBool = ScalarType::Bool;
inline constexpr ScalarType kByte = ScalarType::Byte, kUInt8 = kByte;
inline constexpr ScalarType kChar = ScalarType::Char, kInt8 = kChar;
inline constexpr ScalarType kShort = ScalarType::Short, kInt16 = kShort;
inline constexpr ScalarType kInt = ScalarType::Int, kInt32 = kInt;
inline constexpr ScalarType kLong = ScalarType::Long, kInt64 = kLong;
inline constexpr ScalarType kHalf = ScalarType::Half, kFloat16 = kHalf;
inline constexpr ScalarType kBFloat16 = ScalarType::BFloat16;
inline constexpr ScalarType kFloat = ScalarType::Float, kFloat32 = kFloat;
inline constexpr ScalarType kDouble = ScalarType::Double, kFloat64 = kDouble;

constexpr size_t elementSize(ScalarType dtype) {
  switch (dtype) {
    case kBool:
    case kByte:
    case kChar:
      return 1;
    case kShort:
    case kHalf:
    case kBFloat16:
      return 2;
    case kInt:
    case kFloat:
      return 4;
    case kLong:
    case kDouble:
      return 8;
    case ScalarType::Undefined:
      break;
  }
  return 0;
}

constexpr bool isReducedFloatingType(ScalarType dtype) {
  return dtype == kHalf || dtype == kBFloat16;
}
constexpr bool isFloatingType(ScalarType dtype) {
  return dtype == kFloat || dtype == kDouble || isReducedFloatingType(dtype);
}
constexpr bool isIntegralType(ScalarType dtype, bool include_bool) {
  return (dtype >= kByte && dtype <= kLong) || (include_bool && dtype == kBool);
}
constexpr bool isSignedType(ScalarType dtype) { return dtype != kByte && dtype != kBool; }

/// Whether a result of type `from` may be written to a tensor of type `to` without being asked.
constexpr bool canCast(ScalarType from, ScalarType to) {
  if (isFloatingType(from)) return isFloatingType(to);
  return from == kBool || to != kBool;
}

/// The smallest type that holds both, by PyTorch's rules.
ScalarType promoteTypes(ScalarType a, ScalarType b);

/// libtorch's name: "Float", "Long".
const char* toString(ScalarType dtype);
/// Python's name: "float32", "int64".
const char* dtype_name(ScalarType dtype);
std::ostream& operator<<(std::ostream& stream, ScalarType dtype);

/// The dtype whose elements are `T`.
template <class T>
constexpr ScalarType dtype_of() {
  using Plain = std::remove_cv_t<T>;
  if constexpr (std::is_same_v<Plain, bool>) {
    return kBool;
  } else if constexpr (std::is_same_v<Plain, uint8_t>) {
    return kByte;
  } else if constexpr (std::is_integral_v<Plain> && std::is_signed_v<Plain>) {
    return sizeof(T) == 1 ? kChar : sizeof(T) == 2 ? kShort : sizeof(T) == 4 ? kInt : kLong;
  } else if constexpr (std::is_same_v<Plain, Half>) {
    return kHalf;
  } else if constexpr (std::is_same_v<Plain, BFloat16>) {
    return kBFloat16;
  } else if constexpr (std::is_same_v<Plain, float>) {
    return kFloat;
  } else {
    static_assert(std::is_same_v<Plain, double>, "no dtype has elements of this type");
    return kDouble;
  }
}

}  // namespace rush
