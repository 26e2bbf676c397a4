#include "core/os/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "core/check.h"

namespace rush::os {
namespace {

[[noreturn]] void fail_with_errno(const char* action) {
  fail<FileError>("cannot {} the file: {}", action, std::generic_category().message(errno));
}

struct Descriptor {
  int number;
  ~Descriptor() {
    if (number >= 0) close(number);
  }
};

}  // namespace

MappedFile::MappedFile(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const Descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat status = {};
  if (file.number < 0 || fstat(file.number, &status) != 0) fail_with_errno("open");
  check<FileError>(!S_ISDIR(status.st_mode), "this is a folder, but a file is needed");
  check<FileError>(S_ISREG(status.st_mode),
                   "this is a pipe or a device. Save its contents to a file first.");
  size_ = static_cast<size_t>(status.st_size);
  if (size_ == 0) return;
  void* mapped =
      mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file.number, 0);
  if (mapped == MAP_FAILED) fail_with_errno("map");
  data_ = static_cast<std::byte*>(mapped);
}

MappedFile::~MappedFile() {
  if (data_ != nullptr) munmap(data_, size_);
}

void MappedFile::release_pages(const void* data, size_t bytes) const {
  // Touching one byte may map this much, where the system caches the file in huge pages.
  constexpr size_t kWindow = size_t{2} << 20;
  constexpr size_t kShortRange = size_t{64} << 10;
  size_t offset = reinterpret_cast<uintptr_t>(data) - reinterpret_cast<uintptr_t>(data_);
  if (offset >= size_) return;
  if (bytes < kShortRange) {
    // Its neighbours are likely to be read next, so it goes when the reader has moved on.
    const size_t window = offset / kWindow * kWindow;
    offset = last_window_.exchange(window, std::memory_order_relaxed);
    if (offset == window) return;
    bytes = kWindow + kShortRange;
  }
  static const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t first = offset / page * page;
  madvise(data_ + first, offset - first + std::min(bytes, size_ - offset), MADV_DONTNEED);
}

}  // namespace rush::os
