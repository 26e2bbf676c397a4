// Writes zip archives of stored entries, aligned so that tensors can be mapped from them.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

#include "core/os/output_file.h"

namespace rush::io {

/// Takes the next bytes of a file, or throws.
using ByteSink = std::function<void(std::string_view)>;

inline ByteSink sink_for(os::OutputFile& file) {
  return [&file](std::string_view bytes) { file.write(bytes); };
}

class ZipWriter {
 public:
  explicit ZipWriter(ByteSink sink) : sink_(std::move(sink)) {}
  explicit ZipWriter(os::OutputFile& file) : ZipWriter(sink_for(file)) {}

  /// Adds an entry whose content is the `parts`, one after the other.
  void add(std::string_view name, std::initializer_list<std::string_view> parts);
  /// Writes the directory.
  void finish();

 private:
  void write(std::string_view bytes);

  ByteSink sink_;
  uint64_t bytes_written_ = 0;
  std::string directory_;
  uint64_t entry_count_ = 0;
};

}  // namespace rush::io
