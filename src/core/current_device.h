#pragma once

#include <rushlight/device.h>

namespace rush {

class Accelerator;

/// For an accelerator: `device` with an index, which is the current one if it had none. Throws if
/// there is no such device. The CPU and meta stay as they are.
Device resolve_device(Device device);

/// While it lives, `device` is this thread's current one of its type. It does nothing for a device
/// without an index, such as the CPU.
class DeviceScope {
 public:
  explicit DeviceScope(Device device) {
    if (device.has_index()) enter(device);
  }
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() {
    if (changed_ != nullptr) leave();
  }

 private:
  void enter(Device device);
  void leave() noexcept;

  Accelerator* changed_ = nullptr;
  DeviceIndex previous_ = 0;
};

}  // namespace rush
