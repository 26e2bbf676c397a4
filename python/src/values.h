#pragma once

// Between Python's objects and boxed values.

#include "bindings.h"
#include "dispatch/schema.h"

namespace rush::python {

/// What `object` means for `argument`. PyTorch's and NumPy's tensors, numbers, dtypes, devices and
/// memory formats count as ours do. Throws a `TypeError` if it means nothing.
IValue from_python(nb::handle object, const Argument& argument);

nb::object to_python(const IValue& value);

/// A `Tensor` as it is, or one over the memory of anything that speaks DLPack.
TensorBase to_tensor(nb::handle object);

}  // namespace rush::python
