#pragma once

#include <rushlight/tensor_base.h>

#include "bindings.h"

namespace rush::python {

/// A new CPU tensor with the numbers in nested sequences, which may also hold tensors and arrays.
/// Unless `dtype` is given, it is the one that `torch.tensor` infers.
TensorBase tensor_from_sequences(nb::handle data, std::optional<ScalarType> dtype);

}  // namespace rush::python
