#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <type_traits>

#include <rushlight/complex.h>
#include <rushlight/float8.h>
#include <rushlight/half.h>

namespace rush {

/// The type of a tensor's elements. The numbers are libtorch's.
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
  ComplexHalf = 8,
  ComplexFloat = 9,
  ComplexDouble = 10,
  Bool = 11,
  QInt8 = 12,
  QUInt8 = 13,
  QInt32 = 14,
  BFloat16 = 15,
  Float8_e5m2 = 23,
  Float8_e4m3fn = 24,
  Float8_e5m2fnuz = 25,
  Float8_e4m3fnuz = 26,
  UInt16 = 27,
  UInt32 = 28,
  UInt64 = 29,
  Float8_e8m0fnu = 44,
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
inline constexpr ScalarType kComplexHalf = ScalarType::ComplexHalf;
inline constexpr ScalarType kComplexFloat = ScalarType::ComplexFloat;
inline constexpr ScalarType kComplexDouble = ScalarType::ComplexDouble;
inline constexpr ScalarType kQInt8 = ScalarType::QInt8;
inline constexpr ScalarType kQUInt8 = ScalarType::QUInt8;
inline constexpr ScalarType kQInt32 = ScalarType::QInt32;
inline constexpr ScalarType kFloat8_e5m2 = ScalarType::Float8_e5m2;
inline constexpr ScalarType kFloat8_e4m3fn = ScalarType::Float8_e4m3fn;
inline constexpr ScalarType kFloat8_e5m2fnuz = ScalarType::Float8_e5m2fnuz;
inline constexpr ScalarType kFloat8_e4m3fnuz = ScalarType::Float8_e4m3fnuz;
inline constexpr ScalarType kFloat8_e8m0fnu = ScalarType::Float8_e8m0fnu;
inline constexpr ScalarType kUInt16 = ScalarType::UInt16;
inline constexpr ScalarType kUInt32 = ScalarType::UInt32;
inline constexpr ScalarType kUInt64 = ScalarType::UInt64;

constexpr size_t elementSize(ScalarType dtype) {
  switch (dtype) {
    case kBool:
    case kByte:
    case kChar:
    case kQInt8:
    case kQUInt8:
    case kFloat8_e5m2:
    case kFloat8_e4m3fn:
    case kFloat8_e5m2fnuz:
    case kFloat8_e4m3fnuz:
    case kFloat8_e8m0fnu:
      return 1;
    case kShort:
    case kUInt16:
    case kHalf:
    case kBFloat16:
      return 2;
    case kInt:
    case kUInt32:
    case kQInt32:
    case kFloat:
    case kComplexHalf:
      return 4;
    case kLong:
    case kUInt64:
    case kDouble:
    case kComplexFloat:
      return 8;
    case kComplexDouble:
      return 16;
    case ScalarType::Undefined:
      break;
  }
  return 0;
}

constexpr bool isComplexType(ScalarType dtype) {
  return dtype >= kComplexHalf && dtype <= kComplexDouble;
}
constexpr bool isQIntType(ScalarType dtype) { return dtype >= kQInt8 && dtype <= kQInt32; }
constexpr bool isFloat8Type(ScalarType dtype) {
  return (dtype >= kFloat8_e5m2 && dtype <= kFloat8_e4m3fnuz) || dtype == kFloat8_e8m0fnu;
}
/// The unsigned types wider than a byte, which serve for storage and casts.
constexpr bool isBarebonesUnsignedType(ScalarType dtype) {
  return dtype >= kUInt16 && dtype <= kUInt64;
}
/// float16 and bfloat16.
constexpr bool isReducedFloatingType(ScalarType dtype) {
  return dtype == kHalf || dtype == kBFloat16;
}
constexpr bool isFloatingType(ScalarType dtype) {
  return dtype == kFloat || dtype == kDouble || isReducedFloatingType(dtype) || isFloat8Type(dtype);
}
constexpr bool isIntegralType(ScalarType dtype, bool include_bool) {
  return (dtype >= kByte && dtype <= kLong) || isBarebonesUnsignedType(dtype) ||
         (include_bool && dtype == kBool);
}
constexpr bool isSignedType(ScalarType dtype) {
  return dtype != kByte && dtype != kBool && dtype != kQUInt8 && dtype != kFloat8_e8m0fnu &&
         !isBarebonesUnsignedType(dtype);
}

/// The type of a complex type's parts. Other types stay as they are.
constexpr ScalarType toRealValueType(ScalarType dtype) {
  if (dtype == kComplexHalf) return kHalf;
  if (dtype == kComplexFloat) return kFloat;
  return dtype == kComplexDouble ? kDouble : dtype;
}
/// The complex type for a floating or complex one. That of any other, and of bfloat16, is
/// complex64.
constexpr ScalarType toComplexType(ScalarType dtype) {
  if (toRealValueType(dtype) == kHalf) return kComplexHalf;
  return toRealValueType(dtype) == kDouble ? kComplexDouble : kComplexFloat;
}

/// Whether a result of type `from` may be written to a tensor of type `to` without being asked.
constexpr bool canCast(ScalarType from, ScalarType to) {
  if (isComplexType(from)) return isComplexType(to);
  if (isFloatingType(from)) return isFloatingType(to) || isComplexType(to);
  return from == kBool || to != kBool;
}

/// The smallest type that holds both, by PyTorch's rules. Throws for most pairs with a storage
/// type.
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
  } else if constexpr (std::is_unsigned_v<Plain>) {
    return sizeof(T) == 1 ? kByte : sizeof(T) == 2 ? kUInt16 : sizeof(T) == 4 ? kUInt32 : kUInt64;
  } else if constexpr (std::is_integral_v<Plain> && std::is_signed_v<Plain>) {
    return sizeof(T) == 1 ? kChar : sizeof(T) == 2 ? kShort : sizeof(T) == 4 ? kInt : kLong;
  } else if constexpr (std::is_same_v<Plain, Half>) {
    return kHalf;
  } else if constexpr (std::is_same_v<Plain, BFloat16>) {
    return kBFloat16;
  } else if constexpr (ComplexNumber<Plain>) {
    return toComplexType(dtype_of<typename Plain::value_type>());
  } else if constexpr (std::is_same_v<Plain, Float8_e5m2>) {
    return kFloat8_e5m2;
  } else if constexpr (std::is_same_v<Plain, Float8_e4m3fn>) {
    return kFloat8_e4m3fn;
  } else if constexpr (std::is_same_v<Plain, Float8_e5m2fnuz>) {
    return kFloat8_e5m2fnuz;
  } else if constexpr (std::is_same_v<Plain, Float8_e4m3fnuz>) {
    return kFloat8_e4m3fnuz;
  } else if constexpr (std::is_same_v<Plain, Float8_e8m0fnu>) {
    return kFloat8_e8m0fnu;
  } else if constexpr (std::is_same_v<Plain, float>) {
    return kFloat;
  } else {
    static_assert(std::is_same_v<Plain, double>, "no dtype has elements of this type");
    return kDouble;
  }
}

}  // namespace rush
