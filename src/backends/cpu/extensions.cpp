#include "backends/cpu/extensions.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <cstdint>

#include "backends/cpu/capability.h"
#include "core/os/tile_registers.h"

namespace rush::cpu {

#if defined(__x86_64__)
namespace {

struct CpuidLeaf {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
};

// All zero if the CPU has no such leaf.
CpuidLeaf cpuid(unsigned leaf, unsigned subleaf) {
  CpuidLeaf found;
  __get_cpuid_count(leaf, subleaf, &found.eax, &found.ebx, &found.ecx, &found.edx);
  return found;
}

bool bit(unsigned word, int index) { return (word >> index & 1) != 0; }

// Bits 17 and 18 of XCR0 are the tiles' configuration and their data.
bool system_saves_tiles() {
  uint32_t low = 0;
  uint32_t high = 0;
  asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return bit(low, 17) && bit(low, 18);
}

// The kernels count on palette 1 having 8 tiles of 16 rows of 64 bytes.
bool has_full_palette() {
  const CpuidLeaf palette = cpuid(0x1D, 1);
  return (palette.ebx & 0xFFFF) >= 64 && palette.ebx >> 16 >= 8 && (palette.ecx & 0xFFFF) >= 16;
}

bool may_use_tiles() {
  static const bool allowed = ceiling_allows_amx() && bit(cpuid(7, 0).edx, 24) &&
                              system_saves_tiles() && has_full_palette() &&
                              os::request_tile_registers();
  return allowed;
}

}  // namespace

bool has(Extension extension) {
  // Under a hypervisor, CPUID takes microseconds.
  static const CpuidLeaf features = cpuid(7, 0);
  static const CpuidLeaf more_features = features.eax >= 1 ? cpuid(7, 1) : CpuidLeaf{};
  const bool avx512 = capability() >= Capability::Avx512;
  switch (extension) {
    case Extension::AvxVnni:
      return capability() >= Capability::Avx2 && bit(more_features.eax, 4);
    case Extension::Avx512Vnni:
      return avx512 && bit(features.ecx, 11);
    case Extension::Avx512Bf16:
      return avx512 && bit(more_features.eax, 5);
    case Extension::AmxInt8:
      return avx512 && bit(features.edx, 25) && may_use_tiles();
    case Extension::AmxBf16:
      return avx512 && bit(features.edx, 22) && may_use_tiles();
  }
  return false;
}

bool prefers_one_stream() {
  constexpr unsigned kZen5Family = 0x1A;
  static const bool prefers = [] {
    const unsigned signature = cpuid(1, 0).eax;
    const unsigned family = (signature >> 8 & 0xF) + (signature >> 20 & 0xFF);
    return cpuid(0, 0).ebx == signature_AMD_ebx && family >= kZen5Family;
  }();
  return prefers;
}
#else
bool has(Extension /*extension*/) { return false; }
bool prefers_one_stream() { return false; }
#endif

}  // namespace rush::cpu
