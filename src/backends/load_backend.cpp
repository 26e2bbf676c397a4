#include "backends/cpu/backend.h"
#include "core/backend.h"
#include "core/check.h"

namespace rush {

Backend& load_backend(DeviceType type) {
  check<NotImplementedError>(
      type == kCPU, "this build of Rushlight cannot run on the device {}. Use cpu.", Device(type));
  return cpu::backend();
}

}  // namespace rush
