#pragma once

// GPUs of any maker, through Vulkan. See docs/vulkan.md. A device index of -1 means the current
// device. Without a usable device a call throws an error that says what is missing, unless it says
// otherwise.

#include <cstddef>
#include <cstdint>
#include <string>

#include <rushlight/device.h>

namespace rush::vulkan {

/// These two never throw. Discrete GPUs come first, and drivers that run on the CPU last.
bool is_available();
size_t device_count();

/// This thread's. Tensors made on "vulkan", with no index, go there.
DeviceIndex current_device();
void set_device(DeviceIndex device);

/// Waits for all the work of a device. Like every wait, it throws the error that a kernel found in
/// its data, such as an index out of range.
void synchronize(DeviceIndex device = -1);

struct DeviceProperties {
  std::string name;
  std::string driver;
  /// The version of Vulkan.
  int major = 0;
  int minor = 0;
  size_t total_memory = 0;
  bool has_float64 = false;
};
DeviceProperties get_device_properties(DeviceIndex device = -1);

/// Seeds the default generator of every device.
void manual_seed(uint64_t seed);

/// In bytes, of tensors. What is reserved also holds the cache.
struct MemoryStats {
  size_t allocated = 0;
  size_t peak_allocated = 0;
  size_t reserved = 0;
  size_t peak_reserved = 0;
};
MemoryStats memory_stats(DeviceIndex device = -1);
void reset_peak_memory_stats(DeviceIndex device = -1);
/// Gives the memory that freed tensors left in the cache back to the driver.
void empty_cache();

/// What the driver has been asked for since the process began. A dispatch or a barrier counts each
/// time that it is submitted.
struct Counters {
  uint64_t submissions = 0;
  uint64_t dispatches = 0;
  uint64_t barriers = 0;
  uint64_t pipelines = 0;
  uint64_t memory_allocations = 0;
};
Counters counters(DeviceIndex device = -1);

/// By default, a call that the device has no kernel for is an error. With this on, it runs on the
/// CPU, on copies. These two concern the whole process, and need no device.
void allow_cpu_fallback(bool is_allowed);
bool is_cpu_fallback_allowed();

}  // namespace rush::vulkan
