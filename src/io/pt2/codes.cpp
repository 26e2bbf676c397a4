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

constexpr std::pair<int64_t, MemoryFormat> kMemoryFormats[] = {
    {1, MemoryFormat::Contiguous},
    {2, MemoryFormat::ChannelsLast},
    {3, MemoryFormat::ChannelsLast3d},
    {4, MemoryFormat::Preserve},
};

template <class Table, class Value>
int64_t code_in(const Table& table, Value value) {
  for (const auto& [code, known] : table) {
    if (known == value) return code;
  }
  fail<TypeError>("a .pt2 cannot hold {}", value);
}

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
  for (const auto& [known, format] : kMemoryFormats) {
    if (known == code.integer()) return format;
  }
  fail<FileError>("the archive has the unknown memory format number {}", code.integer());
}

int64_t code_of(ScalarType dtype) { return code_in(kDtypes, dtype); }
int64_t code_of(MemoryFormat format) { return code_in(kMemoryFormats, format); }

}  // namespace rush::io::pt2
