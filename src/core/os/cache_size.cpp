#include "core/os/cache_size.h"

#include <unistd.h>

#include <algorithm>

namespace rush::os {

int64_t l2_cache_bytes() {
  static const int64_t bytes = [] {
    int64_t reported = 0;
#ifdef _SC_LEVEL2_CACHE_SIZE
    reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
#endif
    // A cache above 2 MB is shared by a cluster of cores, or invented by a hypervisor.
    return reported > 0 ? std::clamp<int64_t>(reported, 256 << 10, 2 << 20) : 512 << 10;
  }();
  return bytes;
}

}  // namespace rush::os
