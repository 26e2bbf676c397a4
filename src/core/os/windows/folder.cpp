#include "core/os/folder.h"

#include <algorithm>

#include "core/check.h"
#include "core/os/windows/system.h"

namespace rush::os {
namespace {

// A broken link counts as a file, so that opening it reports the cause.
FolderEntry describe_entry(const std::wstring& folder, const std::wstring& name) {
  FolderEntry entry{narrowed(name)};
  const Handle file = own(CreateFileW((folder + name).c_str(), 0,
                                      FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                                      nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr));
  if (BY_HANDLE_FILE_INFORMATION facts{}; file && GetFileInformationByHandle(file.get(), &facts)) {
    entry.is_folder = (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
    entry.identity = {facts.dwVolumeSerialNumber,
                      uint64_t{facts.nFileIndexHigh} << 32 | facts.nFileIndexLow};
  }
  return entry;
}

}  // namespace

std::vector<FolderEntry> list_folder(const std::string& path) {
  const std::wstring folder = widened(path) + L'\\';
  WIN32_FIND_DATAW found{};
  const HANDLE first = FindFirstFileW((folder + L'*').c_str(), &found);
  if (first == INVALID_HANDLE_VALUE) fail<FileError>("cannot open the folder: {}", last_error());
  const Handle search(first, FindClose);
  std::vector<FolderEntry> entries;
  do {
    const std::wstring name = found.cFileName;
    if (name != L"." && name != L"..") entries.push_back(describe_entry(folder, name));
  } while (FindNextFileW(search.get(), &found));
  if (GetLastError() != ERROR_NO_MORE_FILES) {
    fail<FileError>("cannot read the folder: {}", last_error());
  }
  std::ranges::sort(entries, {}, &FolderEntry::name);
  return entries;
}

std::string folder_of(const std::string& path) {
  return path.substr(0, path.find_last_of("/\\") + 1);
}

}  // namespace rush::os
