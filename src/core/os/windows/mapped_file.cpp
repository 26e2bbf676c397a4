#include "core/os/mapped_file.h"

#include <algorithm>

#include "core/check.h"
#include "core/os/windows/system.h"

namespace rush::os {

MappedFile::MappedFile(const std::string& path) {
  const std::wstring name = widened(path);
  const DWORD attributes = GetFileAttributesW(name.c_str());
  check<FileError>(
      attributes == INVALID_FILE_ATTRIBUTES || (attributes & FILE_ATTRIBUTE_DIRECTORY) == 0,
      "this is a folder, but a file is needed");
  const Handle file =
      own(CreateFileW(name.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE, nullptr,
                      OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr));
  if (!file) fail<FileError>("cannot open the file: {}", last_error());
  LARGE_INTEGER size{};
  check<FileError>(GetFileType(file.get()) == FILE_TYPE_DISK && GetFileSizeEx(file.get(), &size),
                   "this is a pipe or a device. Save its contents to a file first.");
  size_ = static_cast<size_t>(size.QuadPart);
  if (size_ == 0) return;
  const Handle mapping =
      own(CreateFileMappingW(file.get(), nullptr, PAGE_WRITECOPY, 0, 0, nullptr));
  if (mapping)
    data_ = static_cast<std::byte*>(MapViewOfFile(mapping.get(), FILE_MAP_COPY, 0, 0, 0));
  if (data_ == nullptr) fail<FileError>("cannot map the file: {}", last_error());
}

MappedFile::~MappedFile() {
  if (data_ != nullptr) UnmapViewOfFile(data_);
}

void MappedFile::release_pages(const void* data, size_t bytes) const {
  const size_t offset = reinterpret_cast<uintptr_t>(data) - reinterpret_cast<uintptr_t>(data_);
  // Unlocking pages that are not locked takes them out of the working set.
  if (offset < size_) VirtualUnlock(data_ + offset, std::min(bytes, size_ - offset));
}

}  // namespace rush::os
