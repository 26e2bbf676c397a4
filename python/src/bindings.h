#pragma once

#include <nanobind/nanobind.h>

namespace rush::python {

namespace nb = nanobind;

void bind_tensor(nb::module_& module);
void bind_operators(nb::module_& module);
void bind_model(nb::module_& module);

/// Issues, as Python warnings, those that the library gave on this thread since the last call.
void flush_warnings();

}  // namespace rush::python
