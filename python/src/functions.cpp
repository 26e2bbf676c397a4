// `Function` and `Method`: callables that honour overrides, and then call an operator or a Python
// function. They are CPython types of their own, since a call then builds no tuple or dict.

#include <Python.h>
// Before Python 3.12 this does not include the one above.
#include <structmember.h>

#include <cstddef>

#include "errors.h"
#include "overload_set.h"
#include "overrides.h"

namespace rush::python {
namespace {

struct FunctionObject {
  PyObject ob_base;
  vectorcallfunc vectorcall;
  PyObject* dict;
  // One of these two is set.
  OverloadSet* overloads;
  PyObject* body;
};

FunctionObject& function_of(PyObject* self) { return *reinterpret_cast<FunctionObject*>(self); }

PyObject* call(PyObject* self, PyObject* const* values, size_t flagged_count, PyObject* names) {
  const FunctionObject& function = function_of(self);
  const CallArguments arguments{values, static_cast<size_t>(PyVectorcall_NARGS(flagged_count)),
                                names};
  try {
    const bool is_operator = function.overloads != nullptr && function.overloads->is_operator();
    nb::object result = call_overrides(self, is_operator, arguments);
    if (result.is_valid()) return result.release().ptr();
    if (function.overloads != nullptr) return function.overloads->call(arguments).release().ptr();
  } catch (...) {
    set_python_error();
    return nullptr;
  }
  return PyObject_Vectorcall(function.body, values, flagged_count, names);
}

// `Function(callable)`, or `Function(name, convention)` for an operator.
PyObject* create(PyTypeObject* type, PyObject* positional, PyObject* /*named*/) {
  PyObject* target = nullptr;
  PyObject* convention = nullptr;
  if (PyArg_ParseTuple(positional, "O|O", &target, &convention) == 0) return nullptr;
  nb::object self = nb::steal(type->tp_alloc(type, 0));
  if (!self.is_valid()) return nullptr;
  FunctionObject& function = function_of(self.ptr());
  function.vectorcall = call;
  try {
    if (convention == nullptr) {
      function.body = Py_NewRef(target);
    } else {
      function.overloads =
          new OverloadSet(text_of(target), nb::cast<Convention>(nb::handle(convention)));
    }
  } catch (...) {
    set_python_error();
    return nullptr;
  }
  return self.release().ptr();
}

int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(function_of(self).dict);
  Py_VISIT(function_of(self).body);
  return 0;
}

void destroy(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  PyObject_GC_UnTrack(self);
  const FunctionObject& function = function_of(self);
  Py_XDECREF(function.dict);
  Py_XDECREF(function.body);
  delete function.overloads;
  type->tp_free(self);
  Py_DECREF(type);
}

PyObject* bind_to_instance(PyObject* self, PyObject* instance, PyObject* /*owner*/) {
  if (instance == nullptr || instance == Py_None) return Py_NewRef(self);
  return PyMethod_New(self, instance);
}

PyObject* qualified_name(PyObject* self, PyObject* /*unused*/) {
  return PyObject_GetAttrString(self, "__qualname__");
}

PyObject* represent(PyObject* self) {
  const nb::object name = nb::steal(qualified_name(self, nullptr));
  return name.is_valid() ? PyUnicode_FromFormat("<function %S>", name.ptr()) : nullptr;
}

template <class Slot>
PyType_Slot slot(int id, Slot* value) {
  return {id, reinterpret_cast<void*>(value)};
}

nb::object make_type(const char* name, bool is_method) {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(FunctionObject, vectorcall), READONLY},
      {"__dictoffset__", T_PYSSIZET, offsetof(FunctionObject, dict), READONLY},
      {}};
  static PyGetSetDef properties[] = {{"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict},
                                     {}};
  // Pickled by name, as Python's functions are.
  static PyMethodDef methods[] = {{"__reduce__", qualified_name, METH_NOARGS}, {}};
  PyType_Slot slots[] = {slot(Py_tp_new, create),
                         slot(Py_tp_dealloc, destroy),
                         slot(Py_tp_traverse, traverse),
                         slot(Py_tp_call, PyVectorcall_Call),
                         slot(Py_tp_repr, represent),
                         slot(Py_tp_members, members),
                         slot(Py_tp_getset, properties),
                         slot(Py_tp_methods, methods),
                         is_method ? slot(Py_tp_descr_get, bind_to_instance) : PyType_Slot{},
                         {}};
  const unsigned flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL |
                         Py_TPFLAGS_IMMUTABLETYPE |
                         (is_method ? Py_TPFLAGS_METHOD_DESCRIPTOR : Py_TPFLAGS_BASETYPE);
  PyType_Spec spec{name, sizeof(FunctionObject), 0, flags, slots};
  nb::object type = nb::steal(PyType_FromSpec(&spec));
  if (!type.is_valid()) throw nb::python_error();
  return type;
}

nb::dict schemas(nb::handle name) {
  nb::dict found;
  for (const Operator* op : overloads_of(text_of(name))) {
    found[to_str(op->full_name())] = to_str(op->declaration);
  }
  return found;
}

nb::dict aten_schemas() {
  nb::dict found;
  for (const Operator* op : all_operators()) {
    if (op->full_name().starts_with("aten::"))
      found[to_str(op->full_name())] = to_str(op->declaration);
  }
  return found;
}

}  // namespace

void bind_functions(nb::module_& module) {
  nb::enum_<Convention>(module, "Convention")
      .value("overload", Convention::Overload)
      .value("packet", Convention::Packet)
      .value("function", Convention::Function)
      .value("method", Convention::Method)
      .value("operator", Convention::Operator)
      .value("reflected", Convention::Reflected);
  module.attr("Function") = make_type("rushlight._C.Function", false);
  module.attr("Method") = make_type("rushlight._C.Method", true);
  module.def("schemas", schemas);
  module.def("overloads", aten_schemas);
}

}  // namespace rush::python
