#pragma once

#include "bindings.h"

namespace rush::python {

/// The arguments of a Python call, as the vectorcall protocol passes them: those given by name
/// follow the positional ones.
struct CallArguments {
  PyObject* const* values;
  size_t positional_count;
  /// A tuple, or null.
  PyObject* names;

  size_t named_count() const { return names == nullptr ? 0 : PyTuple_GET_SIZE(names); }
  size_t count() const { return positional_count + named_count(); }
  nb::handle name(size_t index) const { return PyTuple_GET_ITEM(names, index); }
  nb::handle named(size_t index) const { return values[positional_count + index]; }
};

/// A tuple of `count` objects.
inline nb::tuple tuple_of(PyObject* const* objects, size_t count) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(static_cast<Py_ssize_t>(count)));
  if (!tuple.is_valid()) throw nb::python_error();
  for (size_t i = 0; i < count; ++i) PyTuple_SET_ITEM(tuple.ptr(), i, Py_NewRef(objects[i]));
  return tuple;
}

}  // namespace rush::python
