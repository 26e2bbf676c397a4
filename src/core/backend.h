#pragma once

#include <cstddef>

#include <rushlight/device.h>

namespace rush {

inline constexpr size_t kDeviceTypeCount = 4;

/// All memory for tensors starts on a cache line, which is also the widest vector.
inline constexpr size_t kAlignment = 64;

/// What a kind of device provides, besides the kernels that it registers when it is loaded.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Returns null if there is not enough memory.
  virtual void* allocate(size_t bytes, DeviceIndex device) = 0;
  virtual void release(void* data, size_t bytes, DeviceIndex device) noexcept = 0;
};

/// Loads the back end on first use, or throws and says why it cannot. The list of back ends is in
/// `backends/load_backend.cpp`, so that nothing here depends on one.
Backend& load_backend(DeviceType type);

}  // namespace rush
