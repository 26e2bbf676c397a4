// Checks every load and store of a .cu file. The compiler is told to call AddressSanitizer for each
// (`__asan_load4` and so on), and the linker to send those calls here.

#include <link.h>
#include <sanitizer/asan_interface.h>

#include <string>

#include "cuda/simulator/device_work.h"
#include "cuda/simulator/machine/block.h"
#include "cuda/simulator/machine/fiber.h"
#include "cuda/simulator/machine/memory.h"
#include "cuda/simulator/machine/shared_memory.h"

extern "C" void __asan_loadN(const void* address, size_t bytes);
extern "C" void __asan_storeN(const void* address, size_t bytes);

namespace rush::simulator {
namespace {

// AddressSanitizer keeps a byte for each 8, which is 0 if they are all addressable.
constexpr size_t kGranuleBytes = 8;
const size_t shadow_offset = [] {
  size_t scale = 0;
  size_t offset = 0;
  __asan_get_shadow_mapping(&scale, &offset);
  return offset;
}();

// A quick test, which leaves the doubtful cases to AddressSanitizer.
bool is_plainly_addressable(const void* address, size_t bytes) {
  const auto shadow_of = [](uintptr_t byte) {
    return *reinterpret_cast<const char*>(byte / kGranuleBytes + shadow_offset);
  };
  const auto first = reinterpret_cast<uintptr_t>(address);
  return bytes <= 2 * kGranuleBytes && (shadow_of(first) | shadow_of(first + bytes - 1)) == 0;
}

/// Whether it is a constant or a variable of the program or of a library.
bool is_in_a_segment(const void* address) {
  static Range known[4];
  static size_t known_count = 0;
  for (const Range& segment : known) {
    if (segment.holds(address)) return true;
  }
  const auto search = [](dl_phdr_info* file, size_t, void* wanted) {
    for (int i = 0; i < file->dlpi_phnum; ++i) {
      const auto& header = file->dlpi_phdr[i];
      const Range segment{reinterpret_cast<std::byte*>(file->dlpi_addr + header.p_vaddr),
                          header.p_memsz};
      if (header.p_type == PT_LOAD && segment.holds(wanted)) {
        known[known_count++ % std::size(known)] = segment;
        return 1;
      }
    }
    return 0;
  };
  return dl_iterate_phdr(search, const_cast<void*>(address)) != 0;
}

__attribute__((noinline)) void check_reach(const void* address, size_t bytes, Access access) {
  if (note_shared_access(address, bytes, access)) return;
  const int place = place_of(address);
  if (can_address(running_device, place)) return;
  if (place != kPageable) {
    fail("a kernel on device " + std::to_string(running_device) + " touched the memory of device " +
         std::to_string(place) + ", to which it has no peer access");
  }
  if (!is_in_a_segment(address)) fail("a kernel touched host memory that is not pinned");
}

inline void check_access(const void* address, size_t bytes, Access access) {
  if (!is_plainly_addressable(address, bytes)) [[unlikely]] {
    (access == Access::Read ? __asan_loadN : __asan_storeN)(address, bytes);
  }
  if (fiber_stacks.holds(address) || place_of(address) == running_device) return;
  // A .cu file has host code too, and other host threads may run it at any time.
  if (fiber_stacks.holds(__builtin_frame_address(0))) check_reach(address, bytes, access);
}

}  // namespace

void check_atomic(const void* address, size_t bytes) {
  if (reinterpret_cast<uintptr_t>(address) % bytes != 0) fail("misaligned atomic operation");
  if (fiber_stacks.holds(address)) fail("atomic operation on a thread's local memory");
  check_access(address, bytes, Access::Atomic);
}

#define RUSH_CHECK_ACCESSES_OF(bytes)                               \
  extern "C" void __wrap___asan_load##bytes(const void* address) {  \
    check_access(address, bytes, Access::Read);                     \
  }                                                                 \
  extern "C" void __wrap___asan_store##bytes(const void* address) { \
    check_access(address, bytes, Access::Write);                    \
  }
RUSH_CHECK_ACCESSES_OF(1)
RUSH_CHECK_ACCESSES_OF(2)
RUSH_CHECK_ACCESSES_OF(4)
RUSH_CHECK_ACCESSES_OF(8)
RUSH_CHECK_ACCESSES_OF(16)

extern "C" void __wrap___asan_loadN(const void* address, size_t bytes) {
  if (bytes > 0) check_access(address, bytes, Access::Read);
}

extern "C" void __wrap___asan_storeN(const void* address, size_t bytes) {
  if (bytes > 0) check_access(address, bytes, Access::Write);
}

}  // namespace rush::simulator
