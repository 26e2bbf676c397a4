#include "ops/quantized/affine.h"

#include <cstdint>

#include "core/check.h"
#include "core/shape.h"
#include "ops/view/lying_along.h"

namespace rush {

LevelRange levels_of(ScalarType dtype) {
  switch (dtype) {
    case kByte:
      return {0, UINT8_MAX};
    case kChar:
      return {INT8_MIN, INT8_MAX};
    case kUInt16:
      return {0, UINT16_MAX};
    case kShort:
      return {INT16_MIN, INT16_MAX};
    case kInt:
      return {INT32_MIN, INT32_MAX};
    case kFloat8_e4m3fn:
      return {-448, 448};
    case kFloat8_e5m2:
      return {-57344, 57344};
    default:
      fail<ValueError>(
          "cannot quantize to {}. Use uint8, int8, uint16, int16, int32, float8_e4m3fn or "
          "float8_e5m2",
          dtype);
  }
}

Tensor saturated(Tensor levels, LevelRange range, ScalarType dtype) {
  const LevelRange storable = levels_of(dtype);
  check(range.min >= storable.min && range.max <= storable.max,
        "levels from {} to {} do not fit {}", range.min, range.max, dtype);
  // The largest int32 would round up to 2^31 in float32, and overflow.
  if (dtype == kInt) levels = levels.to(kDouble);
  return levels.clamp_(range.min, range.max).to(dtype);
}

Tensor per_channel(const Tensor& parameter, const Tensor& tensor, int64_t axis) {
  const int64_t channels = tensor.size(axis);
  check(parameter.numel() == channels,
        "expected a scale and a zero point for each of {} channels, but got sizes {}", channels,
        parameter.sizes());
  return lying_along(parameter, wrap_dim(axis, tensor.dim()), tensor.dim());
}

Tensor per_tensor(const Tensor& parameter, ScalarType dtype) {
  check(parameter.numel() == 1, "expected a parameter with one element, but got sizes {}",
        parameter.sizes());
  return parameter.squeeze().to(dtype);
}

}  // namespace rush
