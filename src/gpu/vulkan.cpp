#include <rushlight/vulkan.h>

#include "core/accelerator.h"
#include "core/caching_allocator.h"
#include "core/current_device.h"
#include "core/device_generators.h"
#include "dispatch/host_fallback.h"

namespace rush::vulkan {
namespace {

Accelerator& accelerator() { return load_accelerator(kVulkan); }

DeviceIndex checked_index(DeviceIndex device) { return resolve_device({kVulkan, device}).index(); }

CachingAllocator& allocator_of(DeviceIndex device) {
  return CachingAllocator::of({kVulkan, checked_index(device)});
}

}  // namespace

bool is_available() { return find_accelerator(kVulkan) != nullptr; }

size_t device_count() { return is_available() ? accelerator().device_count() : 0; }

DeviceIndex current_device() { return accelerator().current_device(); }

void set_device(DeviceIndex device) { accelerator().set_device(checked_index(device)); }

void synchronize(DeviceIndex device) { accelerator().synchronize_device(checked_index(device)); }

DeviceProperties get_device_properties(DeviceIndex device) {
  const DeviceDescription found = accelerator().describe_device(checked_index(device));
  return {found.name,  found.driver,       found.major,
          found.minor, found.memory_bytes, found.has_float64};
}

void manual_seed(uint64_t seed) { seed_all_devices(kVulkan, seed); }

MemoryStats memory_stats(DeviceIndex device) {
  const CachingAllocator::Statistics counts = allocator_of(device).statistics();
  return {counts.bytes_in_use, counts.peak_in_use, counts.bytes_reserved, counts.peak_reserved};
}

void reset_peak_memory_stats(DeviceIndex device) { allocator_of(device).reset_peaks(); }

void empty_cache() { CachingAllocator::empty_caches(kVulkan); }

Counters counters(DeviceIndex device) {
  const DeviceActivity counts = accelerator().activity(checked_index(device));
  return {counts.submissions, counts.dispatches, counts.barriers, counts.pipelines,
          counts.memory_allocations};
}

void allow_cpu_fallback(bool is_allowed) { allow_host_fallback(is_allowed); }

bool is_cpu_fallback_allowed() { return is_host_fallback_allowed(); }

}  // namespace rush::vulkan
