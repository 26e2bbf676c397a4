#include "dispatch/host_numbers.h"

#include <algorithm>

#include "core/check.h"
#include "core/current_device.h"
#include "core/make_tensor.h"

namespace rush {
namespace {

bool is_on_host(const TensorBase& tensor) { return tensor.defined() && tensor.is_cpu(); }

}  // namespace

TensorBase moved_to(const TensorBase& tensor, Device device) {
  if (device.is_cpu() || !is_on_host(tensor)) return tensor;
  static const Operator& copy = get_operator("aten::copy_");
  TensorBase moved = allocate_tensor(TensorSpec::like(tensor), device);
  moved.impl().wrapped_number = is_wrapped_number(tensor);
  const DeviceScope scope(moved.device());
  const IValue arguments[] = {moved, tensor, /*non_blocking=*/false};
  copy.run_kernel(copy.kernels->require(device.type()), arguments, nullptr);
  return moved;
}

void move_host_numbers(const Operator& op, Stack& arguments, Device device) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const ArrayRef<TensorBase> tensors = arguments[i].tensors();
    if (std::none_of(tensors.begin(), tensors.end(), is_on_host)) continue;
    if (op.schema().arguments[i].is_written) fail_to_write_on_host(device);
    if (op.traits.pointwise) continue;
    std::vector<TensorBase> moved;
    for (const TensorBase& tensor : tensors) moved.push_back(moved_to(tensor, device));
    arguments[i] =
        arguments[i].is_tensor() ? IValue(moved[0]) : IValue(ArrayRef<TensorBase>(moved));
  }
}

void fail_to_write_on_host(Device device) {
  fail("the result is on {}, and cannot be written to a tensor on the CPU. Move it with to().",
       device);
}

}  // namespace rush
