#include "core/os/output_file.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/check.h"
#include "core/os/folder.h"
#include "core/os/windows/system.h"

namespace rush::os {
namespace {

void check_call(bool succeeded) {
  if (!succeeded) fail<FileError>("cannot be written: {}", last_error());
}

// Handles have 32 significant bits, and the invalid one is -1.
HANDLE handle_of(int descriptor) { return LongToHandle(descriptor); }

int open_for_writing(const std::string& path, DWORD disposition) {
  return HandleToLong(CreateFileW(widened(path).c_str(), GENERIC_WRITE,
                                  FILE_SHARE_READ | FILE_SHARE_WRITE, nullptr, disposition,
                                  FILE_ATTRIBUTE_NORMAL, nullptr));
}

}  // namespace

OutputFile::OutputFile(const std::string& path) : destination_(path) {
  // Behave as a write in place would: respect a read-only file.
  const int existing = open_for_writing(path, OPEN_EXISTING);
  check_call(existing != -1 || GetLastError() == ERROR_FILE_NOT_FOUND);
  if (existing != -1 && GetFileType(handle_of(existing)) != FILE_TYPE_DISK) {
    writes_through_ = true;
    descriptor_ = existing;
    return;
  }
  if (existing != -1) CloseHandle(handle_of(existing));
  static std::atomic<uint64_t> counter = 0;
  while (descriptor_ == -1) {
    temporary_ =
        fmt::format("{}.rushlight-{}-{}.tmp", folder_of(path), GetCurrentProcessId(), counter++);
    descriptor_ = open_for_writing(temporary_, CREATE_NEW);
    check_call(descriptor_ != -1 || GetLastError() == ERROR_FILE_EXISTS);
  }
}

OutputFile::~OutputFile() {
  if (descriptor_ != -1) CloseHandle(handle_of(descriptor_));
  if (!temporary_.empty()) DeleteFileW(widened(temporary_).c_str());
}

void OutputFile::write(std::string_view bytes) {
  constexpr size_t kMostAtOnce = size_t{1} << 30;
  while (!bytes.empty()) {
    DWORD written = 0;
    const auto count = static_cast<DWORD>(std::min(bytes.size(), kMostAtOnce));
    check_call(WriteFile(handle_of(descriptor_), bytes.data(), count, &written, nullptr));
    bytes.remove_prefix(written);
  }
}

void OutputFile::commit() {
  if (writes_through_) return;
  check_call(FlushFileBuffers(handle_of(descriptor_)));
  check_call(CloseHandle(handle_of(std::exchange(descriptor_, -1))));
  check_call(MoveFileExW(widened(temporary_).c_str(), widened(destination_).c_str(),
                         MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH));
  temporary_.clear();
}

}  // namespace rush::os
