#include "core/os/tile_registers.h"

#include <sys/syscall.h>
#include <unistd.h>

namespace rush::os {

bool request_tile_registers() {
#if defined(__linux__) && defined(__x86_64__)
  // ARCH_REQ_XCOMP_PERM and XFEATURE_XTILEDATA, which older system headers lack.
  constexpr long kRequestPermission = 0x1023;
  constexpr long kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
#else
  return false;
#endif
}

}  // namespace rush::os
