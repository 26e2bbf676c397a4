#pragma once

// Whose memory an address is. Devices' pages are inaccessible except while a device works, so host
// code that touches them faults, whether or not it was compiled with a sanitizer.

#include "cuda/simulator/controls.h"
#include "cuda/simulator/machine/pages.h"

namespace rush::simulator {

/// A place is a device's index, or one of these.
inline constexpr int kPinned = kMostDevices;
inline constexpr int kPageable = kPinned + 1;

// Twice a device's size, for the gaps between allocations.
inline constexpr size_t kHeapBytes = 2 * kDeviceBytes;

/// The heaps, one after another in the order of their places.
extern const Range heap_addresses;

inline int place_of(const void* address) {
  if (!heap_addresses.holds(address)) return kPageable;
  return static_cast<int>(heap_addresses.offset_of(address) / kHeapBytes);
}

/// Exactly `bytes`, full of garbage. Null if the place is out of memory.
void* allocate(int place, size_t bytes);
/// False unless an allocation starts there.
bool deallocate(void* data);
/// Whether one allocation, of a device or pinned, holds all these bytes.
bool is_allocated(const void* data, size_t bytes);
size_t memory_limit();

/// Whether kernels on `device` may touch `peer`'s memory.
bool& peer_access(int device, int peer);
inline bool can_address(int device, int place) {
  return place == device || place == kPinned || (place < kPinned && peer_access(device, place));
}

/// While one lives, the devices' pages are accessible.
class OpenDeviceMemory {
 public:
  OpenDeviceMemory();
  OpenDeviceMemory(const OpenDeviceMemory&) = delete;
  OpenDeviceMemory& operator=(const OpenDeviceMemory&) = delete;
  ~OpenDeviceMemory();
};

}  // namespace rush::simulator
