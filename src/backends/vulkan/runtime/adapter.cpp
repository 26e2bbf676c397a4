#include "backends/vulkan/runtime/adapter.h"

#include <algorithm>
#include <optional>

#include "backends/vulkan/runtime/settings.h"
#include "core/check.h"

namespace rush::vulkan_backend {
namespace {

constexpr const char* kPortabilitySubset = "VK_KHR_portability_subset";

struct Features {
  Features() {
    all.pNext = &of_1_1;
    of_1_1.pNext = &of_1_2;
  }
  Features(const Features&) = delete;

  // By the names that users find in vulkaninfo.
  std::vector<std::pair<const char*, VkBool32*>> required() {
    return {{"shaderInt64", &all.features.shaderInt64},
            {"storageBuffer16BitAccess", &of_1_1.storageBuffer16BitAccess},
            {"storageBuffer8BitAccess", &of_1_2.storageBuffer8BitAccess}};
  }

  VkPhysicalDeviceFeatures2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features of_1_1{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features of_1_2{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
};

struct Properties {
  explicit Properties(VkPhysicalDevice device) {
    all.pNext = &of_1_1;
    of_1_1.pNext = &of_1_2;
    vkGetPhysicalDeviceProperties2(device, &all);
  }
  Properties(const Properties&) = delete;

  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceVulkan11Properties of_1_1{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  VkPhysicalDeviceVulkan12Properties of_1_2{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
};

Limits limits_of(const Properties& properties) {
  const VkPhysicalDeviceLimits& own = properties.all.properties.limits;
  const bool is_lavapipe = properties.of_1_2.driverID == VK_DRIVER_ID_MESA_LLVMPIPE;
  Limits limits{
      .binding_bytes = own.maxStorageBufferRange,
      // Four floats load at once.
      .binding_alignment = std::max<uint64_t>(own.minStorageBufferOffsetAlignment, 16),
      .uniform_alignment = std::max<uint64_t>(own.minUniformBufferOffsetAlignment, 16),
      .allocation_bytes = properties.of_1_1.maxMemoryAllocationSize,
      .bindings = own.maxPerStageDescriptorStorageBuffers,
      .groups_per_axis = std::min(own.maxComputeWorkGroupCount[0], own.maxComputeWorkGroupCount[1]),
      .texture_extent = own.maxImageDimension3D,
      .loop_rounds = is_lavapipe ? 65'000 : INT32_MAX};
  if (settings().has_minimum_limits) {
    limits = {.binding_bytes = 1 << 27,
              .binding_alignment = 256,
              .uniform_alignment = 256,
              .allocation_bytes = 1 << 30,
              .bindings = 4,
              .groups_per_axis = 65'535,
              .texture_extent = 256,
              .loop_rounds = limits.loop_rounds};
  }
  if (settings().hides_textures) limits.texture_extent = 0;
  return limits;
}

bool has_extension(VkPhysicalDevice device, std::string_view name) {
  const auto all = read_list<VkExtensionProperties>([&](uint32_t* count, auto* items) {
    vkEnumerateDeviceExtensionProperties(device, nullptr, count, items);
  });
  return std::any_of(all.begin(), all.end(),
                     [&](auto& each) { return each.extensionName == name; });
}

std::optional<Adapter> examine(VkPhysicalDevice device, std::string& problems) {
  Adapter adapter{.handle = device};
  vkGetPhysicalDeviceProperties(device, &adapter.properties);
  const auto lacks = [&](const char* what) {
    problems += format_message(" {} lacks {}.", adapter.properties.deviceName, what);
    return std::nullopt;
  };
  if (adapter.properties.apiVersion < VK_API_VERSION_1_2) return lacks("Vulkan 1.2");
  Features features;
  vkGetPhysicalDeviceFeatures2(device, &features.all);
  for (const auto& [name, is_there] : features.required()) {
    if (*is_there == VK_FALSE) return lacks(name);
  }
  const Properties properties(device);
  if (properties.of_1_2.shaderSignedZeroInfNanPreserveFloat32 == VK_FALSE) {
    return lacks("shaderSignedZeroInfNanPreserveFloat32");
  }
  const auto families = read_list<VkQueueFamilyProperties>([&](uint32_t* count, auto* items) {
    vkGetPhysicalDeviceQueueFamilyProperties(device, count, items);
  });
  const auto family = std::find_if(families.begin(), families.end(), [](auto& each) {
    return (each.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0;
  });
  if (family == families.end()) return lacks("a compute queue");

  const VkPhysicalDeviceType type = adapter.properties.deviceType;
  const bool is_software = type == VK_PHYSICAL_DEVICE_TYPE_CPU;
  vkGetPhysicalDeviceMemoryProperties(device, &adapter.memory);
  adapter.driver =
      format_message("{} {}", properties.of_1_2.driverName, properties.of_1_2.driverInfo);
  adapter.queue_family = static_cast<uint32_t>(family - families.begin());
  adapter.timestamp_bits = family->timestampValidBits;
  adapter.limits = limits_of(properties);
  adapter.busy_invocations = is_software && !settings().has_minimum_limits ? 32 : 16'384;
  adapter.has_float64 = features.all.features.shaderFloat64 != VK_FALSE &&
                        properties.of_1_2.shaderSignedZeroInfNanPreserveFloat64 != VK_FALSE &&
                        !settings().hides_float64;
  adapter.has_addresses =
      features.of_1_2.bufferDeviceAddress != VK_FALSE && !settings().hides_addresses;
  adapter.has_unified_memory = (is_software || type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU) &&
                               !settings().hides_unified_memory;
  adapter.is_portability_subset = has_extension(device, kPortabilitySubset);
  return adapter;
}

int rank_of(const Adapter& adapter) {
  switch (adapter.properties.deviceType) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
      return 0;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
      return 1;
    case VK_PHYSICAL_DEVICE_TYPE_CPU:
      return 3;
    default:
      return 2;
  }
}

}  // namespace

size_t Adapter::memory_bytes() const {
  VkDeviceSize largest = 0;
  for (uint32_t i = 0; i < memory.memoryHeapCount; ++i) {
    const VkMemoryHeap& heap = memory.memoryHeaps[i];
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0) largest = std::max(largest, heap.size);
  }
  return largest;
}

std::vector<Adapter> find_adapters(VkInstance instance) {
  const auto devices = read_list<VkPhysicalDevice>(
      [&](uint32_t* count, auto* items) { vkEnumeratePhysicalDevices(instance, count, items); });
  std::vector<Adapter> adapters;
  std::string problems;
  for (const VkPhysicalDevice device : devices) {
    if (auto adapter = examine(device, problems)) adapters.push_back(*std::move(adapter));
  }
  check(!adapters.empty(),
        "Vulkan has no device that can be used.{} Install or update the GPU's driver, or use cpu.",
        problems);
  std::stable_sort(adapters.begin(), adapters.end(),
                   [](const Adapter& a, const Adapter& b) { return rank_of(a) < rank_of(b); });
  return adapters;
}

VkDevice create_device(const Adapter& adapter) {
  Features features;
  for (const auto& [name, is_wanted] : features.required()) *is_wanted = VK_TRUE;
  features.all.features.shaderFloat64 = adapter.has_float64;
  features.of_1_2.bufferDeviceAddress = adapter.has_addresses;
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = adapter.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  // The subset must be enabled where it is offered. No kernel needs one of its optional features.
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features.all,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = adapter.is_portability_subset ? 1U : 0U,
                                .ppEnabledExtensionNames = &kPortabilitySubset};
  VkDevice device = VK_NULL_HANDLE;
  check_result(vkCreateDevice(adapter.handle, &info, nullptr, &device), "open the Vulkan device");
  return device;
}

}  // namespace rush::vulkan_backend
