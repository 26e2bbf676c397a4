#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "core/backend.h"
#include "core/block_tracker.h"

namespace rush {

/// Keeps freed blocks for reuse, since fresh ones cost more than most operators take. When the
/// cache is full, the blocks that have waited longest go back to the back end.
///
/// A training step frees all its activations, and the next needs them again. So the limit grows by
/// what was given back and then asked for anew, but never by more than use has fallen from its
/// peak.
///
/// On an accelerator a block is freed while kernels are yet to use it. So it is reused only on the
/// stream that it was allocated on, and only after the work of those given to `record_stream`.
class CachingAllocator {
 public:
  struct Statistics {
    size_t bytes_in_use = 0;
    size_t bytes_cached = 0;
    /// All that it holds: also what waits for a stream, or lies in a `CapturePool`.
    size_t bytes_reserved = 0;
    size_t peak_in_use = 0;
    size_t peak_reserved = 0;
    /// How many requests went to the back end.
    size_t backend_allocations = 0;
    /// How many of those had to empty the cache, and how many failed even so.
    size_t retries = 0;
    size_t failures = 0;
  };

  /// With a `cache_limit` of 0, blocks have their exact size. With `streams` and a `device` of -1,
  /// blocks are the host's, and belong to no stream.
  CachingAllocator(Backend& backend, DeviceIndex device, size_t cache_limit,
                   Streams* streams = nullptr);
  CachingAllocator(const CachingAllocator&) = delete;
  CachingAllocator& operator=(const CachingAllocator&) = delete;
  ~CachingAllocator();

  /// The one that serves `device`. It is never destroyed, so tensors may be globals.
  static CachingAllocator& of(Device device);
  /// The one that serves the pinned host memory of an accelerator.
  static CachingAllocator& pinned_for(DeviceType type);
  /// Empties those of a type of device that exist.
  static void empty_caches(DeviceType type);

  /// What a request takes, unless the cache is off.
  static size_t size_class(size_t bytes);

  void* allocate(size_t bytes);
  /// `bytes` is what `allocate` was given.
  void release(void* data, size_t bytes) noexcept;
  /// Says that work on `stream` uses a block that `allocate` gave.
  void record_stream(void* data, DeviceStream stream);

  /// It waits for the streams that freed blocks are held back for.
  void empty_cache();
  Statistics statistics();
  void reset_peaks();

 private:
  friend class CapturePool;

  using Key = std::pair<Lane, size_t>;
  struct CachedBlock {
    void* data;
    uint64_t released_at;
  };

  static CachingAllocator& at(DeviceType type, DeviceIndex index);

  size_t block_size(size_t bytes) const;
  Lane current_lane() const;
  void* take_cached(const Key& key);
  void* take_pooled(const Key& key);
  void* take_new(size_t size, size_t asked);
  [[noreturn]] void fail_for_memory(size_t asked);
  void shelve(const TrackedBlock& block);
  void collect_finished(bool wait);
  void give_back(void* data, size_t size);
  size_t room() const;
  void shrink_cache_to(size_t bytes);

  uint64_t add_pool();
  void remove_pool(uint64_t pool);
  void begin_capture();
  void end_capture();

  Backend& backend_;
  Streams* streams_;
  DeviceIndex device_;
  size_t cache_limit_;
  std::mutex mutex_;
  std::multimap<Key, CachedBlock> cache_;
  uint64_t clock_ = 0;
  size_t peak_in_use_ = 0;
  /// The bytes that found no room in the cache, and those of them that were missed later.
  size_t given_back_ = 0;
  size_t missed_ = 0;
  Statistics statistics_;

  std::optional<BlockTracker> tracker_;
  /// The free blocks of each pool, by size.
  std::map<uint64_t, std::multimap<size_t, void*>> pools_;
  /// Giving a block back waits for the device, which would break a capture, so it is put off.
  int captures_ = 0;
  std::vector<TrackedBlock> put_off_;
};

/// The memory whose addresses captured graphs hold. Nothing else gets it while the pool lives.
/// Captures in one pool share blocks, so their graphs must not run at the same time.
class CapturePool {
 public:
  explicit CapturePool(CachingAllocator& allocator)
      : allocator_(allocator), id_(allocator.add_pool()) {}
  explicit CapturePool(Device device) : CapturePool(CachingAllocator::of(device)) {}
  CapturePool(const CapturePool&) = delete;
  CapturePool& operator=(const CapturePool&) = delete;
  ~CapturePool() { allocator_.remove_pool(id_); }

  /// While it lives, what this thread allocates on the pool's device belongs to the pool.
  class Scope {
   public:
    explicit Scope(const CapturePool& pool);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    const CapturePool* outer_;
  };

 private:
  friend class CachingAllocator;

  CachingAllocator& allocator_;
  uint64_t id_;
};

}  // namespace rush
