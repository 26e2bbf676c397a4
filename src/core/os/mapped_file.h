#pragma once

#include <atomic>
#include <cstddef>
#include <string>

namespace rush::os {

/// A whole file in memory. The mapping is private: writes to it never reach the file.
class MappedFile {
 public:
  /// Throws a `FileError` that gives the cause; the caller adds the path as context.
  explicit MappedFile(const std::string& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

  /// Takes the pages of a range out of the process's memory, or for a short one those around it at
  /// a later call. They are read again if touched, and writes to them are lost. Addresses outside
  /// the mapping are ignored.
  void release_pages(const void* data, size_t bytes) const;

 private:
  std::byte* data_ = nullptr;
  size_t size_ = 0;
  mutable std::atomic<size_t> last_window_ = 0;
};

}  // namespace rush::os
