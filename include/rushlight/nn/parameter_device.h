#pragma once

#include <rushlight/device.h>

namespace rush::nn {

/// While it lives, the layers that this thread constructs make their parameters on `device`. On the
/// meta device a model of any size takes no memory. `to` then moves what is left, such as buffers.
class ParameterDeviceGuard {
 public:
  explicit ParameterDeviceGuard(Device device);
  ParameterDeviceGuard(const ParameterDeviceGuard&) = delete;
  ParameterDeviceGuard& operator=(const ParameterDeviceGuard&) = delete;
  ~ParameterDeviceGuard();

 private:
  Device previous_;
};

}  // namespace rush::nn
