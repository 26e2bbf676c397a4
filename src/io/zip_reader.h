// Reads zip archives in place: a stored entry is a range of the file, not a copy.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "io/bytes.h"

namespace rush::io {

struct ZipEntry {
  std::string name;
  uint16_t flags = 0;
  uint16_t method = 0;
  uint32_t checksum = 0;
  uint64_t compressed_size = 0;
  uint64_t size = 0;
  uint64_t header_offset = 0;
};

/// What becomes of a file's pages once they are read.
enum class Pages { Release, Keep };

/// Throws unless `content` matches the entry's checksum.
void verify_checksum(const ZipEntry& entry, const Bytes& content, Pages pages);

class ZipReader {
 public:
  static bool recognises(std::string_view file);
  /// Whether an entry written under this name would be listed under it.
  static bool keeps_name(const std::string& name);

  explicit ZipReader(Bytes file);

  /// The files, in order. Folders, and what desktops add to them (__MACOSX), are left out.
  const std::vector<ZipEntry>& entries() const { return entries_; }
  const ZipEntry* find(const std::string& name) const;
  /// Throws if there is no such entry.
  const ZipEntry& at(const std::string& name) const;
  /// The shortest folder, "" or ending in "/", under which `relative_path` exists.
  std::optional<std::string> folder_holding(std::string_view relative_path) const;

  /// The entry's content, verified against its checksum.
  Bytes read(const ZipEntry& entry) const;
  /// For a caller who calls `verify_checksum` later.
  Bytes read_unverified(const ZipEntry& entry) const;

 private:
  Bytes file_;
  /// Of all the compressed entries.
  uint64_t inflated_bytes_ = 0;
  std::vector<ZipEntry> entries_;
  std::unordered_map<std::string, size_t> index_by_name_;
};

}  // namespace rush::io
