#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace rush::os {

struct FolderEntry {
  std::string name;
  /// These two describe what a symbolic link leads to.
  bool is_folder = false;
  /// The device and inode.
  std::pair<uint64_t, uint64_t> identity;
};

/// Sorted by name. Throws a `FileError` that gives the cause; the caller adds the path as context.
std::vector<FolderEntry> list_folder(const std::string& path);

/// With its final slash. Empty for a bare name.
std::string folder_of(const std::string& path);

}  // namespace rush::os
