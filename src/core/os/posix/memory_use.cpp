#include "core/os/memory_use.h"

#include <sys/resource.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/sysinfo.h>
#endif

#include <algorithm>
#include <cstdio>
#include <fstream>

#include "core/os/posix/cgroup.h"

namespace rush::os {

size_t peak_resident_bytes() {
  size_t kibibytes = 0;
  // getrusage is the second choice, as its peak includes the process that started this program.
  if (std::FILE* status = std::fopen("/proc/self/status", "re")) {
    char line[256];
    while (std::fgets(line, sizeof line, status) &&
           std::sscanf(line, "VmHWM: %zu", &kibibytes) != 1) {
    }
    std::fclose(status);
  }
  rusage usage{};
  if (kibibytes != 0 || getrusage(RUSAGE_SELF, &usage) != 0) return kibibytes * 1024;
#ifdef __APPLE__
  return usage.ru_maxrss;
#else
  return usage.ru_maxrss * 1024;
#endif
}

int64_t usable_memory_bytes() {
  int64_t bytes = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  if (bytes <= 0) return INT64_MAX;
  for (const std::string& folder : cgroup_folders("memory")) {
    for (const char* file : {"/memory.max", "/memory.limit_in_bytes"}) {
      if (int64_t limit = 0; std::ifstream(folder + file) >> limit && limit > 0) {
        bytes = std::min(bytes, limit);
      }
    }
  }
#ifdef __linux__
  struct sysinfo system = {};
  return bytes +
         (sysinfo(&system) == 0 ? static_cast<int64_t>(system.totalswap) * system.mem_unit : 0);
#else
  // The swap space grows as it is needed.
  return 2 * bytes;
#endif
}

}  // namespace rush::os
