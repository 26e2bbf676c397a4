#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

namespace rush::python {

namespace nb = nanobind;

void bind_properties(nb::module_& module);
void bind_tensor(nb::module_& module);
void bind_elements(nb::module_& module);
void bind_subscripts(nb::module_& module);
void bind_generator(nb::module_& module);
void bind_functions(nb::module_& module);
void bind_overrides(nb::module_& module);
void bind_autograd(nb::module_& module);
void bind_autograd_callbacks(nb::module_& module);
void bind_modes(nb::module_& module);
void bind_library(nb::module_& module);
void bind_model(nb::module_& module);
void bind_exported_module(nb::module_& module);

/// Issues, as Python warnings, those that the library gave on this thread since the last call.
void flush_warnings();

inline nb::str to_str(std::string_view text) { return nb::str(text.data(), text.size()); }

/// The text of a `str`, which lives as long as that does.
inline std::string_view text_of(nb::handle string) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(string.ptr(), &size);
  if (text == nullptr) throw nb::python_error();
  return {text, static_cast<size_t>(size)};
}

inline std::string_view type_name_of(nb::handle object) { return Py_TYPE(object.ptr())->tp_name; }

inline bool is_list_or_tuple(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}

}  // namespace rush::python
