#include "core/os/folder.h"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>

#include "core/check.h"

namespace rush::os {

std::vector<FolderEntry> list_folder(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  if (folder == nullptr) fail<FileError>("cannot open the folder: {}", std::strerror(errno));
  std::vector<FolderEntry> entries;
  while (true) {
    errno = 0;
    const dirent* found = readdir(folder.get());
    if (found == nullptr) break;
    FolderEntry entry{found->d_name};
    if (entry.name == "." || entry.name == "..") continue;
    // A broken link counts as a file, so that opening it reports the cause.
    if (struct stat status = {}; fstatat(dirfd(folder.get()), found->d_name, &status, 0) == 0) {
      entry.is_folder = S_ISDIR(status.st_mode);
      entry.identity = {status.st_dev, status.st_ino};
    }
    entries.push_back(std::move(entry));
  }
  if (errno != 0) fail<FileError>("cannot read the folder: {}", std::strerror(errno));
  std::sort(entries.begin(), entries.end(),
            [](const FolderEntry& a, const FolderEntry& b) { return a.name < b.name; });
  return entries;
}

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

}  // namespace rush::os
