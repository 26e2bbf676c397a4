#pragma once

// What an accelerator has no kernel for may run on the CPU, on copies, if the user allows it.

#include <cstdint>

#include "dispatch/operator.h"

namespace rush {

/// Null if none takes the call.
using KernelChoice = AnyKernelSlot::Function (*)(const Operator&, const Stack& arguments,
                                                 ArrayRef<TensorBase> outputs);

/// A back end whose kernels take only some of the calls that the rules accept sets this while it
/// registers them. The tensors may be on the meta device.
inline KernelChoice& kernel_choice(DeviceType device) {
  static KernelChoice choices[kDeviceTypeCount] = {};
  return choices[static_cast<size_t>(device)];
}

/// The device's kernel for this call. Null if it must run on the CPU and may; throws if it may not.
AnyKernelSlot::Function kernel_or_fallback(const Operator& op, DeviceType device,
                                           const Stack& arguments, ArrayRef<TensorBase> outputs);

/// Runs the CPU's kernel on copies, and copies back what it wrote. It waits for the device.
void run_on_host(const Operator& op, Device device, Stack arguments, ArrayRef<TensorBase> outputs);

/// For a kernel that is about to do its work on the CPU. Throws unless that is allowed.
void begin_host_work(DeviceType device, const std::string& lacking);
/// How often this thread has called that.
uint64_t host_work_count();

/// Copies with the same sizes and strides. They are no operators, so kernels may call them.
TensorBase host_twin_of(const TensorBase& tensor);
TensorBase device_twin_of(const TensorBase& tensor, Device device);
void copy_back(const TensorBase& twin, const TensorBase& tensor);

/// For the whole process.
void allow_host_fallback(bool is_allowed);
bool is_host_fallback_allowed();

/// While it lives, it may also allow the fallback on this thread alone.
class HostFallbackScope {
 public:
  explicit HostFallbackScope(bool allows);
  HostFallbackScope(const HostFallbackScope&) = delete;
  HostFallbackScope& operator=(const HostFallbackScope&) = delete;
  ~HostFallbackScope();

 private:
  bool was_allowed_;
};

}  // namespace rush
