#include "core/caching_allocator.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <iterator>

#include "core/check.h"
#include "core/os/process.h"
#include "core/sanitizer.h"

namespace rush {
namespace {

constexpr size_t kCacheLimit = kAddressSanitizer ? 0 : size_t{256} << 20;
// Bounds the search for the oldest block.
constexpr size_t kMostCachedBlocks = 1024;
constexpr size_t kLargestRequest = size_t{1} << 48;
constexpr size_t kMostDevices = 128;

std::atomic<CachingAllocator*> allocators[kDeviceTypeCount][kMostDevices];

// Eight size classes per doubling: near sizes share blocks, and at most an eighth is wasted.
size_t block_size(size_t bytes) {
  if (kAddressSanitizer) return bytes;
  const size_t step = std::max(kAlignment, std::bit_floor(bytes) / 8);
  return (bytes + step - 1) / step * step;
}

}  // namespace

CachingAllocator::CachingAllocator(Backend& backend, DeviceIndex device, size_t cache_limit)
    : backend_(backend), device_(device), cache_limit_(cache_limit) {}

CachingAllocator::~CachingAllocator() { empty_cache(); }

CachingAllocator& CachingAllocator::of(Device device) {
  const DeviceIndex index = std::max<DeviceIndex>(device.index(), 0);
  auto& slot = allocators[static_cast<size_t>(device.type())][static_cast<uint8_t>(index)];
  CachingAllocator* existing = slot.load(std::memory_order_acquire);
  if (existing != nullptr) return *existing;

  auto* created = new CachingAllocator(load_backend(device.type()), index, kCacheLimit);
  if (!slot.compare_exchange_strong(existing, created)) {
    delete created;
    return *existing;
  }
  os::hold_during_fork(created->mutex_);
  return *created;
}

void* CachingAllocator::allocate(size_t bytes) {
  check<OutOfMemoryError>(bytes <= kLargestRequest, "cannot allocate {} bytes", bytes);
  const size_t size = block_size(bytes);
  const std::lock_guard lock(mutex_);
  void* data = nullptr;
  // The last block of a size is the one freed last, and the likeliest to be in the CPU's cache.
  if (auto after = cache_.upper_bound(size);
      after != cache_.begin() && std::prev(after)->first == size) {
    data = std::prev(after)->second.data;
    cache_.erase(std::prev(after));
    statistics_.bytes_cached -= size;
  } else {
    ++statistics_.backend_allocations;
    const size_t missed = std::min(size, given_back_);
    given_back_ -= missed;
    missed_ += missed;
    data = backend_.allocate(size, device_);
    if (data == nullptr) {
      shrink_cache_to(0);
      data = backend_.allocate(size, device_);
    }
    check<OutOfMemoryError>(data != nullptr,
                            "out of memory: cannot allocate {} bytes, with {} already in use",
                            bytes, statistics_.bytes_in_use);
  }
  statistics_.bytes_in_use += size;
  peak_in_use_ = std::max(peak_in_use_, statistics_.bytes_in_use);
  shrink_cache_to(room());
  return data;
}

void CachingAllocator::release(void* data, size_t bytes) noexcept {
  const size_t size = block_size(bytes);
  const std::lock_guard lock(mutex_);
  statistics_.bytes_in_use -= size;
  if (size > room()) {
    given_back_ += size;
    return backend_.release(data, size, device_);
  }
  shrink_cache_to(room() - size);
  try {
    cache_.emplace(size, CachedBlock{data, ++clock_});
    statistics_.bytes_cached += size;
  } catch (const std::bad_alloc&) {
    backend_.release(data, size, device_);
  }
}

size_t CachingAllocator::room() const {
  if (cache_limit_ == 0) return 0;
  return cache_limit_ + std::min(missed_, peak_in_use_ - statistics_.bytes_in_use);
}

void CachingAllocator::shrink_cache_to(size_t bytes) noexcept {
  while (statistics_.bytes_cached > bytes || cache_.size() >= kMostCachedBlocks) {
    const auto oldest = std::min_element(cache_.begin(), cache_.end(), [](auto& a, auto& b) {
      return a.second.released_at < b.second.released_at;
    });
    backend_.release(oldest->second.data, oldest->first, device_);
    statistics_.bytes_cached -= oldest->first;
    given_back_ += oldest->first;
    cache_.erase(oldest);
  }
}

void CachingAllocator::empty_cache() noexcept {
  const std::lock_guard lock(mutex_);
  shrink_cache_to(0);
  peak_in_use_ = statistics_.bytes_in_use;
  given_back_ = missed_ = 0;
}

CachingAllocator::Statistics CachingAllocator::statistics() {
  const std::lock_guard lock(mutex_);
  return statistics_;
}

void empty_cache() {
  for (auto& of_one_type : allocators) {
    for (auto& slot : of_one_type) {
      if (CachingAllocator* allocator = slot.load()) allocator->empty_cache();
    }
  }
}

}  // namespace rush
