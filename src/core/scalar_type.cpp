#include <rushlight/scalar_type.h>

#include "core/check.h"
#include "core/visit_dtype.h"

namespace rush {
namespace {

struct Names {
  ScalarType dtype;
  const char* libtorch;
  const char* python;
};

constexpr Names kNames[] = {
    {kBool, "Bool", "bool"},
    {kByte, "Byte", "uint8"},
    {kChar, "Char", "int8"},
    {kShort, "Short", "int16"},
    {kInt, "Int", "int32"},
    {kLong, "Long", "int64"},
    {kHalf, "Half", "float16"},
    {kBFloat16, "BFloat16", "bfloat16"},
    {kFloat, "Float", "float32"},
    {kDouble, "Double", "float64"},
    {kComplexHalf, "ComplexHalf", "complex32"},
    {kComplexFloat, "ComplexFloat", "complex64"},
    {kComplexDouble, "ComplexDouble", "complex128"},
    {kQInt8, "QInt8", "qint8"},
    {kQUInt8, "QUInt8", "quint8"},
    {kQInt32, "QInt32", "qint32"},
    {kFloat8_e5m2, "Float8_e5m2", "float8_e5m2"},
    {kFloat8_e4m3fn, "Float8_e4m3fn", "float8_e4m3fn"},
    {kFloat8_e5m2fnuz, "Float8_e5m2fnuz", "float8_e5m2fnuz"},
    {kFloat8_e4m3fnuz, "Float8_e4m3fnuz", "float8_e4m3fnuz"},
    {kFloat8_e8m0fnu, "Float8_e8m0fnu", "float8_e8m0fnu"},
    {kUInt16, "UInt16", "uint16"},
    {kUInt32, "UInt32", "uint32"},
    {kUInt64, "UInt64", "uint64"},
};

Names names_of(ScalarType dtype) {
  for (const Names& names : kNames) {
    if (names.dtype == dtype) return names;
  }
  return {ScalarType::Undefined, "Undefined", "undefined"};
}

// The storage types mix with nothing, except that the unsigned ones yield to a float.
bool stands_apart(ScalarType dtype, ScalarType other) {
  return isFloat8Type(dtype) || isQIntType(dtype) ||
         (isBarebonesUnsignedType(dtype) && !isFloatingType(other));
}

}  // namespace

const char* toString(ScalarType dtype) { return names_of(dtype).libtorch; }
const char* dtype_name(ScalarType dtype) { return names_of(dtype).python; }

ScalarType promoteTypes(ScalarType a, ScalarType b) {
  if (a == b) return a;
  if (a == ScalarType::Undefined || b == ScalarType::Undefined) return ScalarType::Undefined;
  check(!stands_apart(a, b) && !stands_apart(b, a),
        "{} and {} have no common dtype. Convert one of them with to().", a, b);
  if (isComplexType(a) || isComplexType(b)) {
    return toComplexType(promoteTypes(toRealValueType(a), toRealValueType(b)));
  }
  if (a == kBool || b == kBool) return a == kBool ? b : a;
  if (isFloatingType(a) != isFloatingType(b)) return isFloatingType(a) ? a : b;
  if (elementSize(a) != elementSize(b)) return elementSize(a) > elementSize(b) ? a : b;
  // Neither holds the other: float16 with bfloat16, or uint8 with int8.
  return isFloatingType(a) ? kFloat : kShort;
}

void fail_unsupported_dtype(ScalarType dtype) {
  fail<NotImplementedError>("{} tensors are not supported. Convert to another dtype first.", dtype);
}

}  // namespace rush
