#include "io/zip_reader.h"

#include <algorithm>
#include <limits>

#include "core/check.h"
#include "core/limit_checks.h"
#include "core/text.h"
#include "core/thread_pool.h"
#include "io/crc32.h"
#include "io/zip_format.h"

namespace rush::io {
namespace {

// Deflate cannot do better, so a larger claim is false and is refused before memory is set aside.
constexpr uint64_t kMaxDeflateRatio = 1032;

struct Directory {
  uint64_t count = 0;
  uint64_t offset = 0;
};

void expect_record(ByteReader& reader, std::string_view signature) {
  check<FileError>(reader.take(signature.size()) == signature,
                   "the zip archive is damaged: its directory points to the wrong place. "
                   "Copy or download the file again");
}

/// The end record is last but for a comment of at most 64 kB.
size_t find_end_record(std::string_view file) {
  const size_t earliest = file.size() - std::min<size_t>(file.size(), zip::kEndSize + 0xFFFF);
  std::optional<size_t> followed_by_padding;
  for (size_t at = file.size(); at-- > earliest;) {
    if (file.size() - at < zip::kEndSize || !file.substr(at).starts_with(zip::kEnd)) continue;
    ByteReader reader(file, at + zip::kEndSize - 2);
    const auto comment_size = reader.read<uint16_t>();
    if (comment_size == reader.remaining()) return at;
    if (comment_size < reader.remaining() && !followed_by_padding) followed_by_padding = at;
  }
  check<FileError>(followed_by_padding.has_value(),
                   "the file is truncated: the directory that ends a zip archive is missing. "
                   "Copy or download it again");
  return *followed_by_padding;
}

Directory find_directory(std::string_view file) {
  const size_t end = find_end_record(file);
  Directory directory;
  if (end >= zip::kEnd64LocatorSize &&
      file.substr(end - zip::kEnd64LocatorSize).starts_with(zip::kEnd64Locator)) {
    ByteReader reader(file, ByteReader(file, end - zip::kEnd64LocatorSize + 8).read<uint64_t>());
    expect_record(reader, zip::kEnd64);
    reader.take(28);  // The record's size, versions and disks.
    directory.count = reader.read<uint64_t>();
    reader.take(8);  // The directory's size.
    directory.offset = reader.read<uint64_t>();
  } else {
    ByteReader reader(file, end + 10);
    directory.count = reader.read<uint16_t>();
    reader.take(4);  // The directory's size.
    directory.offset = reader.read<uint32_t>();
  }
  return directory;
}

void read_zip64_field(std::string_view extra, ZipEntry& entry) {
  for (ByteReader fields(extra); fields.remaining() >= 4;) {
    const auto id = fields.read<uint16_t>();
    ByteReader field(fields.take(fields.read<uint16_t>()));
    if (id != zip::kZip64Field) continue;
    for (uint64_t* value : {&entry.size, &entry.compressed_size, &entry.header_offset}) {
      if (*value == zip::kSeeZip64) *value = field.read<uint64_t>();
    }
  }
}

/// Some Windows tools separate folders with backslashes, and `tar` starts names with "./".
std::string normalised(std::string name) {
  std::replace(name.begin(), name.end(), '\\', '/');
  return name.starts_with("./") ? name.substr(2) : name;
}

ZipEntry read_directory_entry(ByteReader& reader) {
  ZipEntry entry;
  expect_record(reader, zip::kDirectoryHeader);
  reader.take(4);  // Versions.
  entry.flags = reader.read<uint16_t>();
  entry.method = reader.read<uint16_t>();
  reader.take(4);  // Time and date.
  entry.checksum = reader.read<uint32_t>();
  entry.compressed_size = reader.read<uint32_t>();
  entry.size = reader.read<uint32_t>();
  const auto name_size = reader.read<uint16_t>();
  const auto extra_size = reader.read<uint16_t>();
  const auto comment_size = reader.read<uint16_t>();
  reader.take(8);  // Disk and attributes.
  entry.header_offset = reader.read<uint32_t>();
  entry.name = normalised(std::string(reader.take(name_size)));
  read_zip64_field(reader.take(extra_size), entry);
  reader.take(comment_size);
  return entry;
}

bool is_content(std::string_view name) {
  const std::string_view leaf = name.substr(name.rfind('/') + 1);
  return !leaf.empty() && !name.starts_with("__MACOSX/") && !leaf.starts_with("._") &&
         leaf != ".DS_Store" && leaf != "Thumbs.db" && leaf != "desktop.ini";
}

Bytes inflate_entry(const ZipEntry& entry, const Bytes& compressed) {
  char* output = nullptr;
  const Bytes content = Bytes::allocate(entry.size, output);

  z_stream stream{};
  check<OutOfMemoryError>(inflateInit2(&stream, -MAX_WBITS) == Z_OK, "zlib is out of memory");
  stream.next_in = reinterpret_cast<const Bytef*>(compressed.view().data());
  stream.next_out = reinterpret_cast<Bytef*>(output);
  const Bytef* input_end = stream.next_in + compressed.size();
  const Bytef* output_end = stream.next_out + entry.size;
  int status = Z_OK;
  while (status == Z_OK) {
    constexpr uint64_t kMaxStep = std::numeric_limits<uInt>::max();  // zlib counts in 32 bits.
    stream.avail_in = static_cast<uInt>(std::min<uint64_t>(input_end - stream.next_in, kMaxStep));
    stream.avail_out =
        static_cast<uInt>(std::min<uint64_t>(output_end - stream.next_out, kMaxStep));
    status = inflate(&stream, Z_NO_FLUSH);
  }
  const bool complete = status == Z_STREAM_END && stream.next_out == output_end;
  inflateEnd(&stream);
  compressed.release_pages();
  check<FileError>(complete, "the zip entry {} is damaged and cannot be decompressed",
                   rush::quoted(entry.name));
  return content;
}

}  // namespace

void verify_checksum(const ZipEntry& entry, const Bytes& content, Pages pages) {
  if (entry.checksum == 0) return;  // As torch.serialization.set_crc32_options(False) leaves it.
  constexpr size_t kPart = 1 << 20;
  const auto part = [&](size_t index) {
    const size_t offset = index * kPart;
    return content.slice(offset, std::min(kPart, content.size() - offset));
  };
  std::vector<uint32_t> of_parts((content.size() + kPart - 1) / kPart);
  parallel_tasks(std::ssize(of_parts), [&](int64_t index) {
    of_parts[index] = extend_crc32(0, part(index).view());
    if (pages == Pages::Release) part(index).release_pages();
  });
  uLong checksum = 0;
  for (size_t i = 0; i < of_parts.size(); ++i) {
    checksum = crc32_combine(checksum, of_parts[i], static_cast<z_off_t>(part(i).size()));
  }
  check<FileError>(checksum == entry.checksum,
                   "the zip entry {} is damaged: it does not match its checksum. "
                   "Copy or download the file again",
                   rush::quoted(entry.name));
}

bool ZipReader::recognises(std::string_view file) {
  return file.starts_with(zip::kLocalHeader) || file.starts_with(zip::kEnd);
}

bool ZipReader::keeps_name(const std::string& name) {
  return is_content(name) && normalised(name) == name && name.find('\0') == std::string::npos;
}

ZipReader::ZipReader(Bytes file) : file_(std::move(file)) {
  const Directory directory = find_directory(file_.view());
  ByteReader reader(file_.view(), directory.offset);
  uint64_t unclaimed = directory.offset;
  for (uint64_t i = 0; i < directory.count; ++i) {
    ZipEntry entry = read_directory_entry(reader);
    // Entries that share their bytes could make a small file expand without bound.
    check<FileError>(entry.compressed_size <= unclaimed,
                     "the zip archive is damaged: its entries are larger than the file");
    unclaimed -= entry.compressed_size;
    if (!is_content(entry.name)) continue;
    if (entry.method == zip::kDeflated) {
      inflated_bytes_ += std::min(entry.size, (entry.compressed_size + 1) * kMaxDeflateRatio);
    }
    // A tool that updates an archive may append the new version of an entry.
    const auto [slot, is_new] = index_by_name_.try_emplace(entry.name, entries_.size());
    if (is_new) entries_.emplace_back();
    entries_[slot->second] = std::move(entry);
  }
}

const ZipEntry* ZipReader::find(const std::string& name) const {
  const auto found = index_by_name_.find(name);
  return found == index_by_name_.end() ? nullptr : &entries_[found->second];
}

const ZipEntry& ZipReader::at(const std::string& name) const {
  const ZipEntry* entry = find(name);
  if (!entry) fail<FileError>("the archive is incomplete: {} is missing", rush::quoted(name));
  return *entry;
}

std::optional<std::string> ZipReader::folder_holding(std::string_view relative_path) const {
  std::optional<std::string> shortest;
  for (const ZipEntry& entry : entries_) {
    if (!entry.name.ends_with(relative_path)) continue;
    std::string folder = entry.name.substr(0, entry.name.size() - relative_path.size());
    if (!folder.empty() && !folder.ends_with('/')) continue;
    if (!shortest || folder.size() < shortest->size()) shortest = std::move(folder);
  }
  return shortest;
}

Bytes ZipReader::read(const ZipEntry& entry) const {
  Bytes content = read_unverified(entry);
  verify_checksum(entry, content, Pages::Release);
  return content;
}

Bytes ZipReader::read_unverified(const ZipEntry& entry) const {
  check<FileError>((entry.flags & 1) == 0,
                   "the zip entry {} is encrypted. Zip it again without a password",
                   rush::quoted(entry.name));
  check<FileError>(entry.method == zip::kStored || entry.method == zip::kDeflated,
                   "the zip entry {} uses compression method {}, but only stored and deflated "
                   "entries can be read. Zip it again with the default method",
                   rush::quoted(entry.name), entry.method);

  ByteReader header(file_.view(), entry.header_offset);
  expect_record(header, zip::kLocalHeader);
  header.take(22);  // What the directory also says. PyTorch leaves the sizes here at zero.
  const auto name_size = header.read<uint16_t>();
  const auto extra_size = header.read<uint16_t>();
  file_.slice(entry.header_offset, zip::kLocalHeaderSize).release_pages();
  const Bytes raw = file_.slice(header.position() + name_size + extra_size, entry.compressed_size);
  if (entry.method == zip::kDeflated) {
    check<FileError>(entry.size / kMaxDeflateRatio <= raw.size(),
                     "the zip entry {} is damaged: {} compressed bytes cannot hold {}",
                     rush::quoted(entry.name), raw.size(), entry.size);
    check_expansion(file_.size(), inflated_bytes_);
    return inflate_entry(entry, raw);
  }
  check<FileError>(raw.size() == entry.size, "the zip entry {} is damaged: its two sizes differ",
                   rush::quoted(entry.name));
  return raw;
}

}  // namespace rush::io
