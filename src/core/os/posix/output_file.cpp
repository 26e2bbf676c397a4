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
#include "core/os/folder.h"

namespace rush::os {
namespace {

void check_call(bool succeeded) {
  if (!succeeded) fail<FileError>("cannot be written: {}", std::generic_category().message(errno));
}

/// Its own name is short, so it fits wherever the destination's does.
std::string temporary_beside(const std::string& path) {
  static std::atomic<uint64_t> counter = 0;
  return fmt::format("{}.rushlight-{}-{}.tmp", folder_of(path), ::getpid(), counter++);
}

/// Tries temporary names until `create` finds one that is free.
template <class Create>
std::string claim_temporary(const std::string& destination, const Create& create) {
  while (true) {
    std::string name = temporary_beside(destination);
    if (create(name.c_str())) return name;
    check_call(errno == EEXIST);
  }
}

std::string path_of_descriptor(int descriptor) {
  return fmt::format("/proc/self/fd/{}", descriptor);
}

/// A file with no name yet, of which a killed process leaves nothing. -1 where there are none.
int open_nameless([[maybe_unused]] const std::string& folder) {
#ifdef O_TMPFILE
  const int descriptor = ::open((folder + ".").c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor < 0) return -1;
  if (::access(path_of_descriptor(descriptor).c_str(), F_OK) == 0) return descriptor;
  ::close(descriptor);
#endif
  return -1;
}

/// Makes a rename outlast a power cut, where the file system can.
void flush_folder(const std::string& folder) {
  const int descriptor = ::open((folder + ".").c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  ::fsync(descriptor);
  ::close(descriptor);
}

}  // namespace

OutputFile::OutputFile(const std::string& path) : destination_(path) {
  struct stat existing{};
  const bool exists = ::stat(path.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) {
    // Renaming would replace the pipe or device itself.
    writes_through_ = true;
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
  descriptor_ = open_nameless(folder_of(destination_));
  if (descriptor_ < 0) {
    temporary_ = claim_temporary(destination_, [&](const char* name) {
      descriptor_ = ::open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      return descriptor_ >= 0;
    });
  }
  if (exists) ::fchmod(descriptor_, existing.st_mode & 0777);  // Some file systems have no modes.
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    check_call(count >= 0 || errno == EINTR);
    if (count > 0) bytes.remove_prefix(static_cast<size_t>(count));
  }
}

void OutputFile::commit() {
  if (writes_through_) return;
  // Without the flush, a power cut could leave the new name on a file that has no data yet.
  check_call(::fsync(descriptor_) == 0 || errno == EINVAL);
  if (temporary_.empty()) {
    const std::string source = path_of_descriptor(descriptor_);
    temporary_ = claim_temporary(destination_, [&](const char* name) {
      return ::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    });
  }
  check_call(::close(std::exchange(descriptor_, -1)) == 0);
  check_call(std::rename(temporary_.c_str(), destination_.c_str()) == 0);
  temporary_.clear();
  flush_folder(folder_of(destination_));
}

}  // namespace rush::os
