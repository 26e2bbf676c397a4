// The module's entry point, and how errors and warnings reach Python.

#include <string>
#include <utility>
#include <vector>

#include <rushlight/error.h>
#include <rushlight/generator.h>

#include "bindings.h"

namespace rush::python {
namespace {

// The library warns while the interpreter's lock is released, so warnings wait here.
thread_local std::vector<std::string> pending_warnings;
PyObject* linalg_error = nullptr;

template <class T>
bool is(const Error& error) {
  return dynamic_cast<const T*>(&error) != nullptr;
}

PyObject* python_type_of(const Error& error) {
  if (is<ValueError>(error)) return PyExc_ValueError;
  if (is<TypeError>(error)) return PyExc_TypeError;
  if (is<IndexError>(error)) return PyExc_IndexError;
  if (is<NotImplementedError>(error)) return PyExc_NotImplementedError;
  if (is<LinAlgError>(error)) return linalg_error;
  if (is<OutOfMemoryError>(error)) return PyExc_MemoryError;
  if (is<FileError>(error)) return PyExc_OSError;
  return PyExc_RuntimeError;
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    pending_warnings.clear();
    // Unlike PyErr_SetString, this survives a path that is not UTF-8.
    PyErr_Format(python_type_of(error), "%s", error.what());
  }
}

void translate_errors_and_warnings(nb::module_& module) {
  linalg_error = PyErr_NewException("rushlight.LinAlgError", PyExc_RuntimeError, nullptr);
  module.attr("LinAlgError") = nb::handle(linalg_error);
  nb::register_exception_translator(translate);
  set_warning_handler([](const std::string& message) { pending_warnings.push_back(message); });
}

}  // namespace

void flush_warnings() {
  for (const std::string& message : std::exchange(pending_warnings, {})) {
    if (PyErr_WarnFormat(PyExc_UserWarning, 1, "%s", message.c_str()) != 0) {
      throw nb::python_error();
    }
  }
}

}  // namespace rush::python

NB_MODULE(_C, module) {
  // A host may well keep tensors until it exits.
  nanobind::set_leak_warnings(false);
  rush::python::translate_errors_and_warnings(module);
  rush::python::bind_tensor(module);
  rush::python::bind_operators(module);
  rush::python::bind_model(module);
  module.def("manual_seed", rush::manual_seed, nanobind::arg("seed"));
}
