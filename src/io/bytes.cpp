#include "io/bytes.h"

#include <algorithm>

#include "core/check.h"
#include "core/make_tensor.h"
#include "core/os/mapped_file.h"

namespace rush::io {
namespace {

void check_range(uint64_t offset, uint64_t count, uint64_t size) {
  check<FileError>(offset <= size && count <= size - offset,
                   "the file is truncated or damaged: {} bytes are needed at offset {}, but the "
                   "data ends at {}. Copy or download it again",
                   count, offset, size);
}

}  // namespace

Bytes Bytes::of_file(const std::string& path) {
  Bytes bytes;
  bytes.file_ = std::make_shared<const os::MappedFile>(path);
  bytes.view_ = {reinterpret_cast<const char*>(bytes.file_->data()), bytes.file_->size()};
  return bytes;
}

Bytes Bytes::copy_of(std::string_view content) {
  char* data = nullptr;
  const Bytes bytes = allocate(content.size(), data);
  std::copy(content.begin(), content.end(), data);
  return bytes;
}

Bytes Bytes::allocate(size_t size, char*& data) {
  Bytes bytes;
  // At least one byte, so that `data` is never null.
  const int64_t capacity = std::max<int64_t>(static_cast<int64_t>(size), 1);
  bytes.buffer_ = allocate_tensor({{capacity}, {1}, kByte}, kCPU);
  data = static_cast<char*>(bytes.buffer_.data_ptr());
  bytes.view_ = {data, size};
  return bytes;
}

Bytes Bytes::slice(uint64_t offset, uint64_t size) const {
  check_range(offset, size, view_.size());
  Bytes part = *this;
  part.view_ = view_.substr(offset, size);
  return part;
}

void Bytes::release_pages() const {
  if (file_) file_->release_pages(view_.data(), view_.size());
}

std::string_view ByteReader::take(uint64_t count) {
  check_range(position_, count, bytes_.size());
  position_ += count;
  return bytes_.substr(position_ - count, count);
}

std::string_view ByteReader::take_line() {
  const size_t end = std::min(bytes_.find('\n', position_), bytes_.size());
  const std::string_view line = take(end - position_);
  take(1);
  return line;
}

}  // namespace rush::io
