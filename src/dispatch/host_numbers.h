#pragma once

// A 0-d CPU tensor may join a call on any device. Pointwise kernels take it by value. Other kernels
// never see it: they get a copy on their device.

#include "dispatch/operator.h"

namespace rush {

/// `tensor` itself, unless it is on the CPU and `device` is not. The copy does not wait.
TensorBase moved_to(const TensorBase& tensor, Device device);

/// Prepares the arguments of `op`'s kernel for the accelerator `device`. Throws if the kernel would
/// write to a CPU tensor. Not for a `mixed_devices` operator.
void move_host_numbers(const Operator& op, Stack& arguments, Device device);

[[noreturn]] void fail_to_write_on_host(Device device);

}  // namespace rush
