#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>

#include "core/backend.h"

namespace rush {

/// Keeps freed blocks for reuse, since fresh pages cost more to touch than most operators take.
/// When the cache is full, the blocks that have waited longest go back to the back end.
class CachingAllocator {
 public:
  struct Statistics {
    size_t bytes_in_use = 0;
    size_t bytes_cached = 0;
    /// How many requests went to the back end.
    size_t backend_allocations = 0;
  };

  CachingAllocator(Backend& backend, DeviceIndex device, size_t cache_limit);
  CachingAllocator(const CachingAllocator&) = delete;
  CachingAllocator& operator=(const CachingAllocator&) = delete;
  ~CachingAllocator();

  /// The one that serves `device`. It is never destroyed, so tensors may be globals.
  static CachingAllocator& of(Device device);

  void* allocate(size_t bytes);
  /// `bytes` is what `allocate` was given.
  void release(void* data, size_t bytes) noexcept;
  void empty_cache() noexcept;
  Statistics statistics();

 private:
  struct CachedBlock {
    void* data;
    uint64_t released_at;
  };

  void shrink_cache_to(size_t bytes) noexcept;

  Backend& backend_;
  DeviceIndex device_;
  size_t cache_limit_;
  std::mutex mutex_;
  std::multimap<size_t, CachedBlock> cache_;
  uint64_t clock_ = 0;
  Statistics statistics_;
};

}  // namespace rush
