#include "core/os/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "core/check.h"

namespace rush::os {
namespace {

void check_call(bool succeeded) {
  if (!succeeded) fail<FileError>("cannot be written: {}", std::generic_category().message(errno));
}

/// Its own name is short, so it fits wherever the destination's does.
std::string temporary_beside(const std::string& path) {
  static std::atomic<uint64_t> counter = 0;
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  return fmt::format("{}.rushlight-{}-{}.tmp", folder, ::getpid(), counter++);
}

}  // namespace

OutputFile::OutputFile(const std::string& path) : destination_(path) {
  struct stat existing{};
  const bool exists = ::stat(path.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) {
    // Renaming would replace the pipe or device itself.
    descriptor_ = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
    check_call(descriptor_ >= 0);
    return;
  }
  if (exists) {
    // Behave as a write in place would: respect a read-only file, and follow a symbolic link.
    char target[PATH_MAX];
    check_call(::access(path.c_str(), W_OK) == 0 && ::realpath(path.c_str(), target) != nullptr);
    destination_ = target;
  }
  do {
    temporary_ = temporary_beside(destination_);
    descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (descriptor_ < 0 && errno == EEXIST);
  check_call(descriptor_ >= 0);
  if (exists) ::fchmod(descriptor_, existing.st_mode & 0777);  // Some file systems have no modes.
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  bytes_written_ += bytes.size();
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    check_call(count >= 0 || errno == EINTR);
    if (count > 0) bytes.remove_prefix(static_cast<size_t>(count));
  }
}

void OutputFile::commit() {
  if (temporary_.empty()) return;
  // Without the flush, a power cut could leave the new name on a file that has no data yet.
  check_call(::fsync(descriptor_) == 0 || errno == EINVAL);
  check_call(::close(std::exchange(descriptor_, -1)) == 0);
  check_call(std::rename(temporary_.c_str(), destination_.c_str()) == 0);
  temporary_.clear();
}

}  // namespace rush::os
