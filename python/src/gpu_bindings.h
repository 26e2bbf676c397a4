#pragma once

#include "bindings.h"

namespace rush::python {

/// What `rushlight.cuda` is made of.
void bind_cuda(nb::module_& module);
/// Likewise `rushlight.vulkan`.
void bind_vulkan(nb::module_& module);

}  // namespace rush::python
