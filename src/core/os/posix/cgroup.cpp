#include "core/os/posix/cgroup.h"

#include <fstream>

namespace rush::os {

std::vector<std::string> cgroup_folders(const std::string& controller, const std::string& root) {
  std::vector<std::string> folders;
  std::ifstream memberships(root + "/proc/self/cgroup");
  // Lines read "0::/path" in version 2, and "4:cpu,cpuacct:/path" in version 1.
  for (std::string line; std::getline(memberships, line);) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    const bool is_listed = (',' + controllers + ',').find(',' + controller + ',') != line.npos;
    if (!controllers.empty() && !is_listed) continue;
    const std::string mount = root + "/sys/fs/cgroup" + (is_listed ? '/' + controller : "");
    // Every ancestor's limit applies, and a container sees its own group at the root.
    for (std::string path = line.substr(second + 1);; path.resize(path.rfind('/'))) {
      folders.push_back(mount + path);
      if (!path.starts_with('/')) break;
    }
  }
  return folders;
}

}  // namespace rush::os
