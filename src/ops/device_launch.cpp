#include "ops/device_launch.h"

#include "core/check.h"
#include "dispatch/host_fallback.h"

namespace rush::glue {

void launch_off_cpu(const Operator& op, Device device, Arguments arguments,
                    std::initializer_list<TensorBase> outputs) {
  if (device.is_meta()) return launch_on_meta(op, arguments, outputs);
  for (const TensorBase& output : outputs) {
    if (output.defined() && output.is_cpu()) fail_to_write_on_host(device);
  }
  const DeviceScope scope(device);
  Stack boxed = box(arguments);
  move_host_numbers(op, boxed, device);
  const auto kernel = kernel_or_fallback(op, device.type(), boxed, outputs);
  if (kernel == nullptr) return run_on_host(op, device, std::move(boxed), outputs);
  op.run_kernel(kernel, boxed.data(), outputs.begin());
}

void launch_across_devices(const Operator& op, Device device, Arguments arguments,
                           std::initializer_list<TensorBase> outputs) {
  if (device.is_meta()) return launch_on_meta(op, arguments, outputs);
  const DeviceScope scope(device);
  op.run_kernel(op.kernels->require(device.type()), box(arguments).data(), outputs.begin());
}

}  // namespace rush::glue
