#pragma once

#include <string>

#include "backends/vulkan/runtime/api.h"

namespace rush::vulkan_backend {

/// Those of a device's limits that kernels can reach. They keep within Vulkan's minimum for the
/// others.
struct Limits {
  uint64_t binding_bytes;
  uint64_t binding_alignment;
  uint64_t uniform_alignment;
  uint64_t allocation_bytes;
  uint32_t bindings;
  uint32_t groups_per_axis;
  /// Texels along each axis. It is 0 if textures are off.
  uint32_t texture_extent;
  /// Rounds of all loops together, in one invocation. After these lavapipe stops without a word.
  int64_t loop_rounds;
};

/// A physical device that has all that the kernels need.
struct Adapter {
  VkPhysicalDevice handle;
  VkPhysicalDeviceProperties properties;
  VkPhysicalDeviceMemoryProperties memory;
  std::string driver;
  uint32_t queue_family;
  /// 0 if the queue has no clock.
  uint32_t timestamp_bits;
  Limits limits;
  /// With fewer invocations than this, a kernel shares each line of its work among several.
  int64_t busy_invocations;
  bool has_float64;
  bool has_addresses;
  bool has_unified_memory;
  bool is_portability_subset;

  /// The size of its largest heap.
  size_t memory_bytes() const;
};

/// The best comes first. Throws if there is none, and says what each device lacks.
std::vector<Adapter> find_adapters(VkInstance instance);

VkDevice create_device(const Adapter& adapter);

}  // namespace rush::vulkan_backend
