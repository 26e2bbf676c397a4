#pragma once

// A `torch.Generator` serves as ours: a call takes its state, and hands back the state after.

#include <rushlight/generator.h>

#include "bindings.h"

namespace rush::python {

bool is_torch_generator(nb::handle object);

/// Ours as it is, or a new one in the state of PyTorch's.
Generator to_generator(nb::handle object);

void copy_state_to_torch(const Generator& generator, nb::handle torch_generator);

}  // namespace rush::python
