#pragma once

#include "bindings.h"

namespace rush::python {

/// The submodule `distributed`, which `rushlight.distributed` gives PyTorch's signatures.
void bind_distributed(nb::module_& module);

}  // namespace rush::python
