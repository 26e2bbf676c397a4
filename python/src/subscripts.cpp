// `x[...]`, `x[...] = value`, and a tensor as text: what the library does only as `Tensor`.

#include <sstream>

#include <rushlight/indexing.h>

#include "core/check.h"
#include "elements.h"
#include "lock.h"
#include "values.h"

namespace rush::python {
namespace {

using indexing::TensorIndex;

// One beyond int64 is clamped, as Python does for its own sequences.
std::optional<int64_t> to_bound(PyObject* bound) {
  if (bound == Py_None) return std::nullopt;
  const Py_ssize_t value = PyNumber_AsSsize_t(bound, nullptr);
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

indexing::Slice to_slice(nb::handle object) {
  const auto* slice = reinterpret_cast<PySliceObject*>(object.ptr());
  const std::optional<int64_t> step = to_bound(slice->step);
  check<ValueError>(step.value_or(1) > 0,
                    "a slice's step must be positive. Use flip() to reverse.");
  return {to_bound(slice->start), to_bound(slice->stop), step};
}

// Numbers in a sequence are positions, unless they are all bools.
Tensor to_index_tensor(nb::handle sequence) {
  const TensorBase tensor = tensor_from_sequences(sequence, std::nullopt);
  return Tensor(tensor.numel() > 0 ? tensor : tensor_from_sequences(sequence, kLong));
}

TensorIndex to_index(nb::handle object) {
  PyObject* raw = object.ptr();
  if (PySlice_Check(raw)) return to_slice(object);
  if (object.is_none()) return indexing::None;
  if (raw == Py_Ellipsis) return indexing::Ellipsis;
  if (PyBool_Check(raw)) return raw == Py_True;
  if (is_tensor(object)) return Tensor(to_tensor(object));
  if (PyIndex_Check(raw)) return *to_bound(raw);
  if (const auto number = to_number(object); number && number->isBoolean()) return number->toBool();
  check<IndexError>(PySequence_Check(raw) && !PyUnicode_Check(raw),
                    "an index is an int, a slice, None, ..., or a tensor or list of ints or bools, "
                    "but got this {}",
                    type_name_of(object));
  return to_index_tensor(object);
}

// PyTorch still reads a short list that holds more than numbers as a tuple, as NumPy once did.
bool stands_for_tuple(nb::handle subscript) {
  constexpr size_t kLongestTuple = 31;
  if (!PyList_Check(subscript.ptr()) || nb::len(subscript) > kLongestTuple) return false;
  for (const nb::handle item : subscript) {
    if (to_number(item)) continue;
    warn(
        "a list that holds sequences, tensors or slices is read as a tuple of indices. Pass a "
        "tuple, or a tensor.");
    return true;
  }
  return false;
}

std::vector<TensorIndex> to_indices(nb::handle subscript) {
  if (!PyTuple_Check(subscript.ptr()) && !stands_for_tuple(subscript)) return {to_index(subscript)};
  std::vector<TensorIndex> indices;
  indices.reserve(nb::len(subscript));
  for (const nb::handle object : subscript) indices.push_back(to_index(object));
  return indices;
}

nb::object get_item(const TensorBase& self, nb::handle subscript) {
  const std::vector<TensorIndex> indices = to_indices(subscript);
  return to_python(run_unlocked([&]() -> TensorBase {
    const Tensor tensor(self);
    // The shortest way, and the only subscript that a nested tensor takes.
    if (indices.size() == 1 && indices[0].is_integer() && self.dim() > 0) {
      return tensor[indices[0].integer()];
    }
    return tensor.index(ArrayRef<TensorIndex>(indices));
  }));
}

void set_item(const TensorBase& self, nb::handle subscript, nb::handle value) {
  const std::vector<TensorIndex> indices = to_indices(subscript);
  const auto assign = [&](const auto& source) {
    run_unlocked([&]() -> Tensor {
      return Tensor(self).index_put_(ArrayRef<TensorIndex>(indices), source);
    });
  };
  if (const std::optional<Scalar> number = to_number(value)) return assign(*number);
  check<TypeError>(is_tensor(value), "only a number or a tensor can be assigned, but got this {}",
                   type_name_of(value));
  assign(Tensor(to_tensor(value)));
}

nb::str to_text(const TensorBase& self) {
  std::ostringstream text;
  text << Tensor(self);
  return to_str(text.str());
}

}  // namespace

void bind_subscripts(nb::module_& module) {
  module.def("get_item", get_item, nb::arg(), nb::arg().none());
  module.def("set_item", set_item, nb::arg(), nb::arg().none(), nb::arg().none());
  module.def("to_text", to_text);
}

}  // namespace rush::python
