// The allocator of each device, made on first use.

#include <atomic>

#include "core/accelerator.h"
#include "core/caching_allocator.h"
#include "core/current_device.h"
#include "core/os/process.h"
#include "core/sanitizer.h"

namespace rush {
namespace {

constexpr size_t kHostCacheLimit = kAddressSanitizer ? 0 : size_t{256} << 20;

using Slot = std::atomic<CachingAllocator*>;

// An accelerator's device i is at i + 1. Host memory is at 0: the CPU's, or what is pinned.
Slot allocators[kDeviceTypeCount][INT8_MAX + 2];

Slot& slot_of(DeviceType type, DeviceIndex index) {
  return allocators[static_cast<size_t>(type)][index + 1];
}

CachingAllocator* create(DeviceType type, DeviceIndex index) {
  if (!is_accelerator(type)) return new CachingAllocator(load_backend(type), 0, kHostCacheLimit);
  Accelerator& accelerator = load_accelerator(type);
  const bool caches = accelerator.allows_caching();
  if (index < 0) {
    return new CachingAllocator(accelerator.pinned_memory(), -1, caches ? kHostCacheLimit : 0,
                                &accelerator);
  }
  // Giving a block back waits for the device, so the limit is one that steady work seldom meets.
  const size_t limit = caches ? accelerator.describe_device(index).memory_bytes / 4 : 0;
  return new CachingAllocator(accelerator, index, limit, &accelerator);
}

}  // namespace

CachingAllocator& CachingAllocator::at(DeviceType type, DeviceIndex index) {
  Slot& slot = slot_of(type, index);
  CachingAllocator* existing = slot.load(std::memory_order_acquire);
  if (existing != nullptr) return *existing;
  if (index >= 0) resolve_device({type, index});
  CachingAllocator* created = create(type, index);
  if (!slot.compare_exchange_strong(existing, created)) {
    delete created;
    return *existing;
  }
  os::hold_during_fork(created->mutex_);
  return *created;
}

CachingAllocator& CachingAllocator::of(Device device) {
  if (device.is_cpu()) return at(kCPU, -1);
  return at(device.type(), device.has_index() ? device.index() : resolve_device(device).index());
}

CachingAllocator& CachingAllocator::pinned_for(DeviceType type) { return at(type, -1); }

void CachingAllocator::empty_caches(DeviceType type) {
  for (Slot& slot : allocators[static_cast<size_t>(type)]) {
    if (CachingAllocator* allocator = slot.load()) allocator->empty_cache();
  }
}

void empty_cache() {
  for (size_t type = 0; type < kDeviceTypeCount; ++type) {
    CachingAllocator::empty_caches(static_cast<DeviceType>(type));
  }
}

}  // namespace rush
