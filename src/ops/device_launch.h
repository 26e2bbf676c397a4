#pragma once

// How the generated wrappers reach a kernel that is not the CPU's.

#include "core/current_device.h"
#include "dispatch/host_numbers.h"
#include "ops/glue.h"

namespace rush::glue {

/// Makes `device` current, moves host numbers there, and calls its kernel. On the meta device it
/// only tells the tracer.
void launch_off_cpu(const Operator& op, Device device, Arguments arguments,
                    std::initializer_list<TensorBase> outputs);

/// The same for a `mixed_devices` operator, whose kernel takes its tensors where they are.
void launch_across_devices(const Operator& op, Device device, Arguments arguments,
                           std::initializer_list<TensorBase> outputs);

}  // namespace rush::glue
