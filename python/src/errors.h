#pragma once

// How the library's errors and warnings reach Python.

#include "bindings.h"

namespace rush::python {

void bind_errors(nb::module_& module);

/// Call it in a `catch` of a function that Python calls directly: sets Python's error to match.
void set_python_error() noexcept;

}  // namespace rush::python
