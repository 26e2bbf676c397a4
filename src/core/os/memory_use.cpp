#include "core/os/memory_use.h"

#include <sys/resource.h>

#include <cstdio>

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
  if (kibibytes == 0 && getrusage(RUSAGE_SELF, &usage) == 0) kibibytes = usage.ru_maxrss;
  return kibibytes * 1024;
}

}  // namespace rush::os
