#include "io/safetensors.h"

#include <algorithm>
#include <unordered_set>

#include "core/text.h"
#include "io/json.h"
#include "io/json_text.h"

namespace rush::io {
namespace {

constexpr uint64_t kMaxHeaderSize = 100'000'000;  // The format's own limit.
constexpr std::string_view kMetadata = "__metadata__";

constexpr std::pair<std::string_view, ScalarType> kDtypeNames[] = {
    {"BOOL", kBool},
    {"U8", kByte},
    {"I8", kChar},
    {"I16", kShort},
    {"I32", kInt},
    {"I64", kLong},
    {"F16", kHalf},
    {"BF16", kBFloat16},
    {"F32", kFloat},
    {"F64", kDouble},
    {"U16", kUInt16},
    {"U32", kUInt32},
    {"U64", kUInt64},
    {"C64", kComplexFloat},
    {"F8_E4M3", kFloat8_e4m3fn},
    {"F8_E5M2", kFloat8_e5m2},
    {"F8_E4M3FNUZ", kFloat8_e4m3fnuz},
    {"F8_E5M2FNUZ", kFloat8_e5m2fnuz},
    {"F8_E8M0", kFloat8_e8m0fnu},
};

ScalarType dtype_named(std::string_view name) {
  for (const auto& [known, dtype] : kDtypeNames) {
    if (known == name) return dtype;
  }
  fail<FileError>("the dtype {} is not supported. Convert it to a type of at least 8 bits",
                  rush::quoted(name));
}

std::string_view name_of(ScalarType dtype) {
  for (const auto& [name, known] : kDtypeNames) {
    if (known == dtype) return name;
  }
  fail<TypeError>("a .safetensors file cannot hold {}{}", dtype,
                  isComplexType(dtype) ? ". Convert it to complex64, or save it as .npz" : "");
}

struct Entry {
  std::string_view name;
  ScalarType dtype = ScalarType::Undefined;
  DimVector sizes{};
  uint64_t begin = 0;
  uint64_t size = 0;
};

Entry read_entry(const Json& json) {
  Entry entry{.name = json.key(), .dtype = dtype_named(json["dtype"].string())};
  for (const Json& size : json["shape"].elements()) entry.sizes.push_back(size.integer());
  entry.size = dense_bytes(entry.sizes, entry.dtype);

  const std::vector<Json> offsets = json["data_offsets"].elements();
  check<FileError>(offsets.size() == 2, "the file is inconsistent: expected 2 offsets, but got {}",
                   offsets.size());
  const int64_t begin = offsets[0].integer();
  const int64_t end = offsets[1].integer();
  check<FileError>(begin >= 0 && end >= begin && static_cast<uint64_t>(end - begin) == entry.size,
                   "the file is inconsistent: {} of shape {} takes {} bytes, but its offsets are "
                   "{} and {}",
                   entry.dtype, entry.sizes, entry.size, begin, end);
  entry.begin = begin;
  return entry;
}

/// The format allows neither gaps nor overlaps.
void check_entries_tile(const std::vector<Entry>& entries, uint64_t data_size) {
  std::vector<std::pair<uint64_t, uint64_t>> ranges;
  for (const Entry& entry : entries) ranges.emplace_back(entry.begin, entry.begin + entry.size);
  std::sort(ranges.begin(), ranges.end());
  uint64_t covered = 0;
  for (const auto& [begin, end] : ranges) {
    check<FileError>(begin == covered,
                     "the file is inconsistent: its tensors overlap or leave a gap at offset {}",
                     std::min(begin, covered));
    covered = end;
  }
  check<FileError>(covered == data_size,
                   "the file is {}: its tensors take {} bytes, but it holds {}. "
                   "Copy or download it again",
                   covered > data_size ? "truncated" : "inconsistent", covered, data_size);
}

}  // namespace

std::vector<StoredTensor> read_safetensors(const Bytes& file) {
  ByteReader reader(file.view());
  const std::string_view header_text = reader.take(reader.read<uint64_t>());
  check<FileError>(header_text.size() <= kMaxHeaderSize,
                   "the header has {} bytes, but the format allows {}", header_text.size(),
                   kMaxHeaderSize);
  const JsonDocument header(header_text, "header");

  std::vector<Entry> entries;
  std::unordered_set<std::string_view> names;
  for (const Json& member : header.root().members()) {
    if (member.key() == kMetadata) continue;
    in_part("tensor", member.key(), [&] {
      check<FileError>(names.insert(member.key()).second, "the name is used twice");
      entries.push_back(read_entry(member));
    });
  }
  check_entries_tile(entries, reader.remaining());

  std::vector<StoredTensor> tensors;
  for (const Entry& entry : entries) {
    const Bytes content = file.slice(reader.position() + entry.begin, entry.size);
    const ViewSpec spec{entry.sizes, contiguous_strides(entry.sizes), 0, entry.dtype};
    tensors.push_back(
        {std::string(entry.name), view_of_storage(storage_of(content, entry.dtype), spec)});
  }
  return tensors;
}

void write_safetensors(os::OutputFile& file, std::span<const StoredTensor> tensors) {
  // With the widest elements first, every tensor is aligned although there is no padding.
  std::vector<size_t> data_order;
  std::vector<uint64_t> offsets(tensors.size());
  uint64_t end = 0;
  for (const size_t width : {8, 4, 2, 1}) {
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (tensors[i].tensor.itemsize() != width) continue;
      data_order.push_back(i);
      offsets[i] = std::exchange(end, end + tensors[i].tensor.nbytes());
    }
  }

  std::string header = "{";
  for (size_t i = 0; i < tensors.size(); ++i) {
    const auto& [name, tensor] = tensors[i];
    check<ValueError>(name != kMetadata, "the name {} is reserved by the format",
                      rush::quoted(name));
    header += format_message(R"({}{}:{{"dtype":"{}","shape":{},"data_offsets":[{},{}]}})",
                             i == 0 ? "" : ",", json_string(name), name_of(tensor.dtype()),
                             tensor.sizes(), offsets[i], offsets[i] + tensor.nbytes());
  }
  header += '}';
  header.append(-header.size() % 8, ' ');

  std::string length;
  append_little_endian(length, uint64_t{header.size()});
  file.write(length + header);
  for (const size_t i : data_order) file.write(bytes_of(tensors[i].tensor));
}

}  // namespace rush::io
