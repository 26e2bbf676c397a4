#include "io/pt2/codes.h"

#include "core/check.h"

namespace rush::io::pt2 {
namespace {

constexpr std::pair<int64_t, ScalarType> kDtypes[] = {
    {1, kByte},
    {2, kChar},
    {3, kShort},
    {4, kInt},
    {5, kLong},
    {6, kHalf},
    {7, kFloat},
    {8, kDouble},
    {12, kBool},
    {13, kBFloat16},
    {9, kComplexHalf},
    {10, kComplexFloat},
    {11, kComplexDouble},
    {28, kUInt16},
    {29, kFloat8_e4m3fn},
    {30, kFloat8_e5m2},
    {31, kFloat8_e4m3fnuz},
    {32, kFloat8_e5m2fnuz},
    {33, kFloat8_e8m0fnu},
    {34, kUInt32},
    {35, kUInt64},
};

constexpr int64_t kStridedLayout = 7;

}  // namespace

ScalarType read_dtype(const Json& code) {
  const int64_t number = code.integer();
  for (const auto& [known, dtype] : kDtypes) {
    if (known == number) return dtype;
  }
  fail<FileError>("the archive has the unknown dtype number {}", number);
}

Layout read_layout(const Json& code) {
  check<NotImplementedError>(code.integer() == kStridedLayout,
                             "sparse and oneDNN tensors are not supported (layout number {}). "
                             "Convert them with to_dense() before exporting",
                             code.integer());
  return kStrided;
}

MemoryFormat read_memory_format(const Json& code) {
  switch (code.integer()) {
    case 1:
      return MemoryFormat::Contiguous;
    case 2:
      return MemoryFormat::ChannelsLast;
    case 3:
      return MemoryFormat::ChannelsLast3d;
    case 4:
      return MemoryFormat::Preserve;
    default:
      fail<FileError>("the archive has the unknown memory format number {}", code.integer());
  }
}

}  // namespace rush::io::pt2
