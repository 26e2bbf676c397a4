#pragma once

#include "bindings.h"
#include "dispatch/operator.h"

namespace rush::python {

/// Calls `op`, with the interpreter's lock released, on an object for each of its arguments. Null
/// stands for the default.
nb::object call_with_objects(const Operator& op, ArrayRef<PyObject*> objects);

/// Calls an operator that gives one tensor, with the lock released.
TensorBase compute(std::string_view full_name, Stack arguments);

}  // namespace rush::python
