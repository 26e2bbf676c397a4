#pragma once

// What a rank spends. With the fake group and the meta device, it is what a rank would spend.

#include <cstdint>

#include <rushlight/device.h>

namespace rush::distributed {

/// Of all groups. The bytes are the least that each collective needs.
struct Traffic {
  uint64_t calls = 0;
  uint64_t bytes_sent = 0;
  uint64_t bytes_received = 0;
};

/// Since `init_process_group` or `reset_traffic`.
Traffic traffic();
void reset_traffic();

/// The bytes of a device's tensors, as its allocator rounds them. Those on the meta device count
/// if they were made while the fake group was in use.
struct MemoryUse {
  uint64_t current = 0;
  uint64_t peak = 0;
};

MemoryUse memory_use(Device device);
void reset_peak_memory(Device device);

}  // namespace rush::distributed
