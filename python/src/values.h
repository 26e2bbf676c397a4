#pragma once

// Between Python's objects and boxed values.

#include <string>

#include "bindings.h"
#include "dispatch/schema.h"

namespace rush::python {

/// `rushlight.Tensor`.
extern PyTypeObject* tensor_type;

inline bool is_our_tensor(nb::handle object) {
  return PyObject_TypeCheck(object.ptr(), tensor_type) != 0;
}
/// For an object that `is_our_tensor`.
const TensorBase& our_tensor(nb::handle object);
/// Ours, or anything that speaks DLPack.
bool is_tensor(nb::handle object);
/// A `Tensor` as it is, or one over the memory of anything that speaks DLPack.
TensorBase to_tensor(nb::handle object);
/// An instance of `type`, which is `Tensor` or a subclass.
nb::object wrap_tensor(TensorBase tensor, nb::handle type);
/// `Tensor::requires_grad_`, for the files that know only `TensorBase`.
void set_requires_grad(const TensorBase& tensor, bool requires_grad);

/// The value of one of Python's or NumPy's numbers; nothing for any other object.
std::optional<Scalar> to_number(nb::handle object);
/// Ours, PyTorch's or NumPy's, or one of Python's types of number.
std::optional<ScalarType> to_dtype(nb::handle object);

enum class Leniency {
  Exact,
  /// A tensor of one element for a number, a bool for an int or the reverse, a name for a dtype.
  Convert,
  /// A number for a tensor, and no other conversion.
  NumbersAsTensors,
  Both,
};

/// Whether `object` can be passed as a `type`. PyTorch's and NumPy's tensors, numbers, dtypes,
/// devices and memory formats count as ours do.
bool accepts(nb::handle object, const ArgumentType& type, Leniency leniency);
std::string wrong_type_message(nb::handle object, const Argument& argument);

/// What `object` means for an `argument` that `accepts` it.
IValue from_python(nb::handle object, const Argument& argument);

nb::object to_python(const Scalar& number);
nb::object to_python(const IValue& value);

}  // namespace rush::python
