// What the machine has: cores, caches and memory.

#include "core/os/windows/system.h"

// It needs windows.h first.
#include <psapi.h>

#include <algorithm>
#include <vector>

#include "core/os/cache_size.h"
#include "core/os/memory_use.h"
#include "core/os/process.h"
#include "core/os/tile_registers.h"

namespace rush::os {
namespace {

// Of this thread's group of up to 64 processors.
std::vector<SYSTEM_LOGICAL_PROCESSOR_INFORMATION> processor_facts() {
  DWORD bytes = 0;
  GetLogicalProcessorInformation(nullptr, &bytes);
  std::vector<SYSTEM_LOGICAL_PROCESSOR_INFORMATION> facts(
      bytes / sizeof(SYSTEM_LOGICAL_PROCESSOR_INFORMATION));
  if (!GetLogicalProcessorInformation(facts.data(), &bytes)) return {};
  return facts;
}

}  // namespace

int64_t l2_cache_bytes() {
  static const int64_t bytes = [] {
    for (const auto& fact : processor_facts()) {
      if (fact.Relationship == RelationCache && fact.Cache.Level == 2) {
        return believable_l2_bytes(fact.Cache.Size);
      }
    }
    return believable_l2_bytes(0);
  }();
  return bytes;
}

int usable_cores() {
  DWORD_PTR allowed = 0;
  DWORD_PTR present = 0;
  if (!GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present) || allowed == 0) {
    allowed = ~DWORD_PTR{0};
  }
  const auto cores = std::ranges::count_if(processor_facts(), [&](const auto& fact) {
    return fact.Relationship == RelationProcessorCore && (fact.ProcessorMask & allowed) != 0;
  });
  return std::max(static_cast<int>(cores), 1);
}

size_t peak_resident_bytes() {
  PROCESS_MEMORY_COUNTERS counters{};
  K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
  return counters.PeakWorkingSetSize;
}

// The system refuses what it cannot back.
int64_t usable_memory_bytes() { return INT64_MAX; }

// No machine with AMX and Windows has been at hand.
bool request_tile_registers() { return false; }

}  // namespace rush::os
