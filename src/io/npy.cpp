#include "io/npy.h"

#include <algorithm>
#include <charconv>

#include "core/text.h"
#include "io/zip_writer.h"

namespace rush::io {
namespace {

constexpr std::string_view kSuffix = ".npy";

constexpr std::pair<std::string_view, ScalarType> kTypeCodes[] = {
    {"b1", kBool},         {"u1", kByte},           {"i1", kChar},   {"i2", kShort},
    {"i4", kInt},          {"i8", kLong},           {"f2", kHalf},   {"f4", kFloat},
    {"f8", kDouble},       {"u2", kUInt16},         {"u4", kUInt32}, {"u8", kUInt64},
    {"c8", kComplexFloat}, {"c16", kComplexDouble},
};

[[noreturn]] void refuse_dtype(std::string_view description, std::string_view code) {
  const char kind = code.empty() ? ' ' : code[0];
  const char* advice =
      "Convert it with .astype() to bool, an integer type, float16 to float64, or complex128";
  if (kind == 'O') advice = "It holds pickled Python objects, which are never loaded. Save numbers";
  if (kind == 'V') advice = "If it holds bfloat16 or float8, save it as .safetensors";
  fail<FileError>("the array's dtype is {}, which is not supported. {}", quoted(description),
                  advice);
}

/// The header is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
class Header {
 public:
  explicit Header(std::string_view text) : rest_(text) {
    expect("{");
    unsigned seen = 0;
    while (!accept("}")) {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        read_dtype();
        seen |= 1;
      } else if (key == "fortran_order") {
        fortran_order = accept("True");
        if (!fortran_order) expect("False");
        seen |= 2;
      } else {
        require(key == "shape");
        read_shape();
        seen |= 4;
      }
      accept(",");
    }
    require(seen == 7);
  }

  ScalarType dtype = ScalarType::Undefined;
  std::endian order = std::endian::little;
  bool fortran_order = false;
  DimVector sizes;

 private:
  static void require(bool condition) { check<FileError>(condition, "the .npy header is damaged"); }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) { require(accept(token)); }

  std::string_view string() {
    const bool single = accept("'");
    if (!single) expect("\"");
    const size_t end = rest_.find(single ? '\'' : '"');
    require(end != std::string_view::npos);
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void read_dtype() {
    check<FileError>(!accept("["),
                     "the array has a structured dtype, which is not supported. "
                     "Save each field as an array of its own");
    const std::string_view description = string();
    std::string_view code = description;
    if (code.starts_with('>')) order = std::endian::big;
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    const auto* known = std::find_if(std::begin(kTypeCodes), std::end(kTypeCodes),
                                     [&](const auto& entry) { return entry.first == code; });
    if (known == std::end(kTypeCodes)) refuse_dtype(description, code);
    dtype = known->second;
  }

  void read_shape() {
    sizes.clear();
    expect("(");
    while (!accept(")")) {
      int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      require(error == std::errc() && sizes.size() < kMaxRank);
      rest_.remove_prefix(end - rest_.data());
      sizes.push_back(size);
      accept("L");  // Python 2 wrote long integers so.
      if (!accept(",")) require(rest_.starts_with(')'));
    }
  }

  std::string_view rest_;
};

std::string header_for(const TensorBase& tensor) {
  const auto* known =
      std::find_if(std::begin(kTypeCodes), std::end(kTypeCodes),
                   [&](const auto& entry) { return entry.second == tensor.dtype(); });
  check<TypeError>(known != std::end(kTypeCodes), "NumPy has no {}. {}", tensor.dtype(),
                   tensor.is_complex() ? "Convert it to complex64"
                                       : "Save it as .safetensors, or convert it to float32");
  std::string shape;
  for (const int64_t size : tensor.sizes()) shape += fmt::format("{}, ", size);
  if (!shape.empty()) shape.resize(shape.size() - (tensor.dim() == 1 ? 1 : 2));
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                 tensor.itemsize() == 1 ? '|' : '<', known->first, shape);

  std::string header(kNpyMagic);
  append_little_endian(header, uint16_t{1});  // Version 1.0.
  // Spaces and a newline bring the data to a multiple of 64 bytes.
  text.append(-(header.size() + sizeof(uint16_t) + text.size() + 1) % 64, ' ') += '\n';
  append_little_endian(header, static_cast<uint16_t>(text.size()));
  return header + text;
}

}  // namespace

TensorBase read_npy(const Bytes& file) {
  ByteReader reader(file.view());
  check<FileError>(reader.take(kNpyMagic.size()) == kNpyMagic, "this is not a .npy array");
  const int version = reader.read<uint8_t>();
  reader.take(1);
  check<FileError>(version >= 1 && version <= 3,
                   "the .npy format version is {}, but only 1 to 3 are known", version);
  const Header header(
      reader.take(version == 1 ? reader.read<uint16_t>() : reader.read<uint32_t>()));

  const uint64_t size = dense_bytes(header.sizes, header.dtype);
  check<FileError>(size <= reader.remaining(),
                   "the file is truncated: a {} array of shape {} needs {} bytes, but {} are there",
                   header.dtype, header.sizes, size, reader.remaining());
  DimVector dim_order = dim_order_of(MemoryFormat::Contiguous, std::ssize(header.sizes));
  if (header.fortran_order) std::reverse(dim_order.begin(), dim_order.end());
  return view_of_storage(
      storage_of(file.slice(reader.position(), size), header.dtype, header.order),
      {header.sizes, dense_strides(header.sizes, dim_order), 0, header.dtype});
}

std::vector<StoredTensor> read_npz(const ZipReader& zip) {
  std::vector<StoredTensor> tensors;
  for (const ZipEntry& entry : zip.entries()) {
    if (!entry.name.ends_with(kSuffix)) continue;
    const std::string name = entry.name.substr(0, entry.name.size() - kSuffix.size());
    const Bytes content = zip.read(entry);
    tensors.push_back({name, in_part("array", name, [&] { return read_npy(content); })});
  }
  return tensors;
}

void write_npy(os::OutputFile& file, const TensorBase& tensor) {
  file.write(header_for(tensor));
  file.write(bytes_of(tensor));
}

void write_npz(os::OutputFile& file, std::span<const StoredTensor> tensors) {
  ZipWriter zip(file);
  for (const StoredTensor& stored : tensors) {
    in_part("tensor", stored.name, [&] {
      const std::string entry = stored.name + std::string(kSuffix);
      check<ValueError>(ZipReader::keeps_name(entry),
                        "a zip archive cannot hold this name. Use another, or .safetensors");
      zip.add(entry, {header_for(stored.tensor), bytes_of(stored.tensor)});
    });
  }
  zip.finish();
}

}  // namespace rush::io
