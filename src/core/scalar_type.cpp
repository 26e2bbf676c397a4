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
    {kBool, "Bool", "bool"},      {kByte, "Byte", "uint8"},
    {kChar, "Char", "int8"},      {kShort, "Short", "int16"},
    {kInt, "Int", "int32"},       {kLong, "Long", "int64"},
    {kHalf, "Half", "float16"},   {kBFloat16, "BFloat16", "bfloat16"},
    {kFloat, "Float", "float32"}, {kDouble, "Double", "float64"},
};

Names names_of(ScalarType dtype) {
  for (const Names& names : kNames) {
    if (names.dtype == dtype) return names;
  }
  return {ScalarType::Undefined, "Undefined", "undefined"};
}

}  // namespace

const char* toString(ScalarType dtype) { return names_of(dtype).libtorch; }
const char* dtype_name(ScalarType dtype) { return names_of(dtype).python; }

ScalarType promoteTypes(ScalarType a, ScalarType b) {
  if (a == b) return a;
  if (a == ScalarType::Undefined || b == ScalarType::Undefined) return ScalarType::Undefined;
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
