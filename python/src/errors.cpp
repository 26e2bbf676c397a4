#include "errors.h"

#include <string>
#include <utility>
#include <vector>

#include <rushlight/distributed/process_group.h>
#include <rushlight/error.h>

#include "capi/dlpack.h"

namespace rush::python {
namespace {

// The library warns while the interpreter's lock is released, so warnings wait here.
thread_local std::vector<std::string> pending_warnings;

PyObject* linalg_error = nullptr;
PyObject* out_of_memory_error = nullptr;
PyObject* dist_error = nullptr;
// Only nanobind's own functions translate all that may be thrown, so this one throws again.
PyObject* rethrow_function = nullptr;
thread_local std::exception_ptr in_flight;

template <class T>
bool is(const Error& error) {
  return dynamic_cast<const T*>(&error) != nullptr;
}

PyObject* python_type_of(const Error& error) {
  if (is<dlpack::SharingError>(error)) return PyExc_BufferError;
  if (is<ValueError>(error)) return PyExc_ValueError;
  if (is<TypeError>(error)) return PyExc_TypeError;
  if (is<IndexError>(error)) return PyExc_IndexError;
  if (is<NotImplementedError>(error)) return PyExc_NotImplementedError;
  if (is<OutOfMemoryError>(error)) return out_of_memory_error;
  if (is<FileError>(error)) return PyExc_OSError;
  if (is<LinAlgError>(error)) return linalg_error;
  if (is<distributed::DistError>(error)) return dist_error;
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

}  // namespace

void bind_errors(nb::module_& module) {
  linalg_error = PyErr_NewException("rushlight.LinAlgError", PyExc_RuntimeError, nullptr);
  module.attr("LinAlgError") = nb::handle(linalg_error);
  dist_error = PyErr_NewException("rushlight.distributed.DistError", PyExc_RuntimeError, nullptr);
  module.attr("DistError") = nb::handle(dist_error);
  // PyTorch reports a failed allocation as a RuntimeError.
  const nb::tuple bases =
      nb::make_tuple(nb::handle(PyExc_MemoryError), nb::handle(PyExc_RuntimeError));
  out_of_memory_error = PyErr_NewException("rushlight.OutOfMemoryError", bases.ptr(), nullptr);
  module.attr("OutOfMemoryError") = nb::handle(out_of_memory_error);
  const auto rethrow = [] { std::rethrow_exception(std::exchange(in_flight, nullptr)); };
  rethrow_function = nb::cpp_function(rethrow).release().ptr();
  nb::register_exception_translator(translate);
  set_warning_handler([](const std::string& message) { pending_warnings.push_back(message); });
}

void set_python_error() noexcept {
  in_flight = std::current_exception();
  PyObject_CallNoArgs(rethrow_function);
}

void flush_warnings() {
  if (pending_warnings.empty()) return;
  for (const std::string& message : std::exchange(pending_warnings, {})) {
    if (PyErr_WarnFormat(PyExc_UserWarning, 1, "%s", message.c_str()) != 0) {
      throw nb::python_error();
    }
  }
}

}  // namespace rush::python
