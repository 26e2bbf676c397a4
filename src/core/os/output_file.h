// Writes a file whole or not at all.
#pragma once

#include <string>
#include <string_view>

namespace rush::os {

/// Data goes to a temporary file beside the destination, and `commit` renames it into place.
/// Until then, and after any failure, the destination is as it was. Throws FileError.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(std::string_view bytes);
  void commit();

 private:
  std::string destination_;
  std::string temporary_;        // Empty while the file has no name, and once it is committed.
  bool writes_through_ = false;  // To a pipe or a device.
  int descriptor_ = -1;
};

}  // namespace rush::os
