#include "core/current_device.h"

#include "core/accelerator.h"
#include "core/check.h"

namespace rush {

Device resolve_device(Device device) {
  if (!is_accelerator(device.type())) return device;
  Accelerator& accelerator = load_accelerator(device.type());
  if (!device.has_index()) return {device.type(), accelerator.current_device()};
  const int count = accelerator.device_count();
  check<ValueError>(device.index() < count, "there is no device {}: the last one is {}:{}", device,
                    Device(device.type()), count - 1);
  return device;
}

void DeviceScope::enter(Device device) {
  Accelerator& accelerator = load_accelerator(device.type());
  previous_ = accelerator.current_device();
  if (previous_ == device.index()) return;
  accelerator.set_device(resolve_device(device).index());
  changed_ = &accelerator;
}

void DeviceScope::leave() noexcept {
  try {
    changed_->set_device(previous_);
  } catch (const Error& error) {
    warn(error.msg());
  }
}

}  // namespace rush
