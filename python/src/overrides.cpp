#include "overrides.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/check.h"
#include "lock.h"
#include "values.h"

namespace rush::python {
namespace {

// Enough for a list of tensors, and for a list among a subscript's indices.
constexpr int kSearchDepth = 2;

PyObject* hook_name = nullptr;
thread_local bool overrides_enabled = true;

bool is_plain(PyObject* object) {
  const PyTypeObject* type = Py_TYPE(object);
  return type == tensor_type || type == &PyLong_Type || type == &PyFloat_Type ||
         type == &PyBool_Type || type == &PySlice_Type || object == Py_None;
}

// Keeps one object per class, from left to right, but a subclass before its bases.
void collect(PyObject* object, int depth, std::vector<nb::object>& overriding) {
  if (is_plain(object)) return;
  PyTypeObject* type = Py_TYPE(object);
  const nb::object hook = nb::type_lookup(nb::handle(object).type(), nb::handle(hook_name));
  if (hook.is_valid() && !hook.is_none()) {
    const auto same = [&](const nb::object& known) { return Py_TYPE(known.ptr()) == type; };
    const auto base = [&](const nb::object& known) {
      return PyType_IsSubtype(type, Py_TYPE(known.ptr())) != 0;
    };
    if (std::any_of(overriding.begin(), overriding.end(), same)) return;
    overriding.insert(std::find_if(overriding.begin(), overriding.end(), base), nb::borrow(object));
  } else if (depth > 0 && is_list_or_tuple(object)) {
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(object); ++i) {
      collect(PySequence_Fast_GET_ITEM(object, i), depth - 1, overriding);
    }
  }
}

nb::object ask_each(const std::vector<nb::object>& overriding, nb::handle function,
                    bool is_operator, const CallArguments& arguments) {
  nb::list types;
  for (const nb::object& object : overriding) types.append(object.type());
  nb::dict named;
  for (size_t i = 0; i < arguments.named_count(); ++i)
    named[arguments.name(i)] = arguments.named(i);
  const nb::tuple request = nb::make_tuple(
      function, nb::tuple(types), tuple_of(arguments.values, arguments.positional_count), named);
  for (const nb::object& object : overriding) {
    nb::object result = call_python(object.attr(nb::handle(hook_name)), request);
    if (!result.is(nb::handle(Py_NotImplemented))) return result;
  }
  if (is_operator) return nb::borrow(Py_NotImplemented);
  fail<TypeError>("no __rushlight_function__ among {} implements {}", nb::repr(types).c_str(),
                  nb::repr(function).c_str());
}

}  // namespace

nb::object call_overrides(nb::handle function, bool is_operator, const CallArguments& arguments) {
  PyObject* const* end = arguments.values + arguments.count();
  if (std::all_of(arguments.values, end, is_plain) || !overrides_enabled) return {};
  std::vector<nb::object> overriding;
  std::for_each(arguments.values, end,
                [&](PyObject* object) { collect(object, kSearchDepth, overriding); });
  return overriding.empty() ? nb::object() : ask_each(overriding, function, is_operator, arguments);
}

void bind_overrides(nb::module_& module) {
  hook_name = PyUnicode_InternFromString("__rushlight_function__");
  module.def("enable_overrides",
             [](bool enabled) { return std::exchange(overrides_enabled, enabled); });
}

}  // namespace rush::python
