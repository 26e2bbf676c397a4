// Raw bytes from a file, and bounds-checked access to them.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>

#include <rushlight/tensor_base.h>

namespace rush::os {
class MappedFile;
}

namespace rush::io {

static_assert(std::endian::native == std::endian::little, "the readers assume little-endian");

/// Who reads through a large range lets go of its pages this often, to keep peak memory low.
inline constexpr size_t kPagingStep = 4 << 20;

/// A range of bytes that keeps its memory alive, be that a mapped file or a buffer.
class Bytes {
 public:
  Bytes() = default;
  /// Maps the file.
  static Bytes of_file(const std::string& path);
  static Bytes copy_of(std::string_view content);
  /// A buffer aligned for any tensor, whose content `data` then has to be given.
  static Bytes allocate(size_t size, char*& data);

  std::string_view view() const { return view_; }
  size_t size() const { return view_.size(); }
  /// Throws if the range is not all there.
  Bytes slice(uint64_t offset, uint64_t size) const;

  /// The file that these bytes lie in, or null.
  const std::shared_ptr<const os::MappedFile>& file() const { return file_; }
  /// Lets go of the mapped pages. They stay readable.
  void release_pages() const;

 private:
  std::shared_ptr<const os::MappedFile> file_;
  TensorBase buffer_;
  std::string_view view_;
};

/// Reads forwards through bytes, and throws at their end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes, uint64_t position = 0) : bytes_(bytes) {
    take(position);
  }

  std::string_view take(uint64_t count);
  /// Consumes the newline, but does not return it.
  std::string_view take_line();

  template <typename T>
  T read() {
    T value;
    std::memcpy(&value, take(sizeof(T)).data(), sizeof(T));
    return value;
  }

  size_t position() const { return position_; }
  size_t remaining() const { return bytes_.size() - position_; }

 private:
  std::string_view bytes_;
  size_t position_ = 0;
};

template <typename T>
void append_little_endian(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

}  // namespace rush::io
