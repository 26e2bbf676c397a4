#pragma once

#include <atomic>

#include "backends/vulkan/runtime/adapter.h"

namespace rush::vulkan_backend {

/// An open device and its functions. It lasts as long as the process.
struct Driver : VolkDeviceTable {
  explicit Driver(const Adapter& opened)
      : VolkDeviceTable{}, adapter(opened), device(create_device(opened)) {
    volkLoadDeviceTable(this, device);
  }

  const Adapter& adapter;
  VkDevice device;

  std::atomic<uint64_t> submissions = 0;
  std::atomic<uint64_t> dispatches = 0;
  std::atomic<uint64_t> barriers = 0;
  std::atomic<uint64_t> pipelines = 0;
  std::atomic<uint64_t> memory_allocations = 0;
};

}  // namespace rush::vulkan_backend
