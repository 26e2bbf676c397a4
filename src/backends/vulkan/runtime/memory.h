#pragma once

#include <map>
#include <memory>
#include <shared_mutex>

#include "backends/vulkan/runtime/allocation.h"

namespace rush::vulkan_backend {

/// What the caching allocator draws on. A driver may allow as few as 4096 allocations, so small and
/// large requests each share blocks, and only huge ones get their own.
class Memory {
 public:
  explicit Memory(Driver& driver) : driver_(driver) {}

  /// Throws an `OutOfMemoryError` if there is no room.
  Address allocate(size_t bytes);
  /// For what has an allocation to itself.
  Address adopt(std::unique_ptr<Allocation> allocation);
  /// Returns the allocation if that leaves it unused. The device may still be at work on it.
  std::unique_ptr<Allocation> release(Address address, size_t bytes);

  /// The one that holds `address`. Throws if there is none.
  const Allocation& at(Address address) const;
  /// Of all that it holds.
  size_t reserved_bytes() const;

 private:
  struct Entry {
    std::unique_ptr<Allocation> allocation;
    /// The size of its pool's blocks, or 0 if it is not shared.
    size_t pool = 0;
    /// The length of each free range, by its address. No two touch.
    std::map<Address, size_t> free;
  };

  Address take_from_pool(size_t pool, size_t bytes);

  Driver& driver_;
  mutable std::shared_mutex mutex_;
  std::map<Address, Entry> entries_;
};

}  // namespace rush::vulkan_backend
