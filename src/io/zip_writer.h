// Writes zip archives of stored entries, aligned so that tensors can be mapped from them.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "core/os/output_file.h"

namespace rush::io {

class ZipWriter {
 public:
  explicit ZipWriter(os::OutputFile& file) : file_(file) {}

  /// Adds an entry whose content is the `parts`, one after the other.
  void add(std::string_view name, std::initializer_list<std::string_view> parts);
  /// Writes the directory.
  void finish();

 private:
  os::OutputFile& file_;
  std::string directory_;
  uint64_t entry_count_ = 0;
};

}  // namespace rush::io
