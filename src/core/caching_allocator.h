#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>

#include "core/backend.h"

namespace rush {

/// Keeps freed blocks for reuse, since fresh pages cost more to touch than most operators take.
/// When the cache is full, the blocks that have waited longest go back to the back end.
///
/// A training step frees all its activations, and the next needs them again. So the limit grows by
/// what was given back and then asked for anew, but never by more than use has fallen from its
/// peak.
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

  size_t room() const;
  void shrink_cache_to(size_t bytes) noexcept;

  Backend& backend_;
  DeviceIndex device_;
  size_t cache_limit_;
  std::mutex mutex_;
  std::multimap<size_t, CachedBlock> cache_;
  uint64_t clock_ = 0;
  size_t peak_in_use_ = 0;
  /// The bytes that found no room in the cache, and those of them that were missed later.
  size_t given_back_ = 0;
  size_t missed_ = 0;
  Statistics statistics_;
};

}  // namespace rush
