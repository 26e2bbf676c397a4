// How a pickle from PyTorch names dtypes.
#pragma once

#include <string_view>

#include <rushlight/scalar_type.h>

namespace rush::io {

struct TorchDtype {
  std::string_view storage_class;
  std::string_view dtype_object;
  ScalarType dtype;
};

/// It holds bytes, unless its tensor names a dtype.
inline constexpr std::string_view kUntypedStorage = "torch.storage.UntypedStorage";

inline constexpr TorchDtype kTorchDtypes[] = {
    {"torch.BoolStorage", "torch.bool", kBool},
    {"torch.ByteStorage", "torch.uint8", kByte},
    {kUntypedStorage, "torch.uint8", kByte},
    {"torch.CharStorage", "torch.int8", kChar},
    {"torch.ShortStorage", "torch.int16", kShort},
    {"torch.IntStorage", "torch.int32", kInt},
    {"torch.LongStorage", "torch.int64", kLong},
    {"torch.HalfStorage", "torch.float16", kHalf},
    {"torch.BFloat16Storage", "torch.bfloat16", kBFloat16},
    {"torch.FloatStorage", "torch.float32", kFloat},
    {"torch.DoubleStorage", "torch.float64", kDouble},
    {"torch.ComplexFloatStorage", "torch.complex64", kComplexFloat},
    {"torch.ComplexDoubleStorage", "torch.complex128", kComplexDouble},
    {kUntypedStorage, "torch.complex32", kComplexHalf},
    {kUntypedStorage, "torch.uint16", kUInt16},
    {kUntypedStorage, "torch.uint32", kUInt32},
    {kUntypedStorage, "torch.uint64", kUInt64},
    {kUntypedStorage, "torch.float8_e4m3fn", kFloat8_e4m3fn},
    {kUntypedStorage, "torch.float8_e5m2", kFloat8_e5m2},
    {kUntypedStorage, "torch.float8_e4m3fnuz", kFloat8_e4m3fnuz},
    {kUntypedStorage, "torch.float8_e5m2fnuz", kFloat8_e5m2fnuz},
    {kUntypedStorage, "torch.float8_e8m0fnu", kFloat8_e8m0fnu},
};

}  // namespace rush::io
