// Every archive is zip64, so that the path taken by huge files is the one that all tests take.
#include "io/zip_writer.h"

#include <algorithm>

#include "core/check.h"
#include "io/bytes.h"
#include "io/crc32.h"
#include "io/zip_format.h"

namespace rush::io {
namespace {

constexpr uint16_t kVersion = 45;  // 4.5 introduced zip64.
constexpr uint16_t kUtf8Names = 1 << 11;
constexpr uint16_t kFirstOfJanuary1980 = 1 << 5 | 1;  // Equal tensors give equal files.
constexpr uint16_t kPaddingField = 0x4246;            // The one that PyTorch uses.
constexpr uint64_t kAlignment = 64;

/// The numbers in little-endian order, each as wide as its type.
template <typename... Numbers>
std::string fields(Numbers... numbers) {
  std::string bytes;
  (append_little_endian(bytes, numbers), ...);
  return bytes;
}

/// The part that an entry's local header and its directory header have in common.
std::string description(std::string_view name, uint32_t checksum, const std::string& extra) {
  return fields(kVersion, kUtf8Names, zip::kStored, uint16_t{0}, kFirstOfJanuary1980, checksum,
                zip::kSeeZip64, zip::kSeeZip64, static_cast<uint16_t>(name.size()),
                static_cast<uint16_t>(extra.size()));
}

}  // namespace

void ZipWriter::write(std::string_view bytes) {
  if (!bytes.empty()) sink_(bytes);
  bytes_written_ += bytes.size();
}

void ZipWriter::add(std::string_view name, std::initializer_list<std::string_view> parts) {
  check<ValueError>(name.size() <= 0xFFFF,
                    "a name has {} bytes, but a zip archive allows at most 65535", name.size());
  uint64_t size = 0;
  uint32_t checksum = 0;
  for (const std::string_view part : parts) {
    size += part.size();
    checksum = extend_crc32(checksum, part);
  }
  const uint64_t offset = bytes_written_;

  std::string extra = fields(zip::kZip64Field, uint16_t{16}, size, size, kPaddingField);
  const uint64_t unpadded = offset + zip::kLocalHeaderSize + name.size() + extra.size() + 2;
  const auto padding = static_cast<uint16_t>(-unpadded % kAlignment);
  extra += fields(padding) + std::string(padding, '\0');
  write(
      fmt::format("{}{}{}{}", zip::kLocalHeader, description(name, checksum, extra), name, extra));
  for (const std::string_view part : parts) write(part);

  extra = fields(zip::kZip64Field, uint16_t{24}, size, size, offset);
  const std::string no_comment_disk_or_attributes(10, '\0');
  directory_ += fmt::format("{}{}{}{}{}{}{}", zip::kDirectoryHeader, fields(kVersion),
                            description(name, checksum, extra), no_comment_disk_or_attributes,
                            fields(zip::kSeeZip64), name, extra);
  ++entry_count_;
}

void ZipWriter::finish() {
  const uint64_t offset = bytes_written_;
  const uint64_t size = directory_.size();
  const uint32_t disk = 0;
  std::string end;
  // NumPy knows an empty archive by the plain end record at its start.
  if (entry_count_ > 0) {
    const uint64_t rest_of_record = 44;
    end.append(zip::kEnd64) += fields(rest_of_record, kVersion, kVersion, disk, disk, entry_count_,
                                      entry_count_, size, offset);
    end.append(zip::kEnd64Locator) += fields(disk, offset + size, uint32_t{1});
  }
  const auto count16 = static_cast<uint16_t>(std::min<uint64_t>(entry_count_, 0xFFFF));
  const auto clamp32 = [](uint64_t value) {
    return static_cast<uint32_t>(std::min<uint64_t>(value, zip::kSeeZip64));
  };
  end.append(zip::kEnd) +=
      fields(disk, count16, count16, clamp32(size), clamp32(offset), uint16_t{0});
  write(directory_);
  write(end);
}

}  // namespace rush::io
