#include "core/os/cache_size.h"

#include <unistd.h>

namespace rush::os {

int64_t l2_cache_bytes() {
  static const int64_t bytes = [] {
    int64_t reported = 0;
#ifdef _SC_LEVEL2_CACHE_SIZE
    reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
#endif
    return believable_l2_bytes(reported);
  }();
  return bytes;
}

}  // namespace rush::os
