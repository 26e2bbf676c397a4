#pragma once

// Tensors as autograd passes them, where None is an undefined tensor.

#include <vector>

#include <rushlight/tensor.h>

#include "core/check.h"
#include "values.h"

namespace rush::python {

/// `role` says, for an error, what `object` is.
inline Tensor tensor_or_undefined(nb::handle object, std::string_view role) {
  if (object.is_none()) return {};
  check<TypeError>(is_tensor(object), "{} must be a tensor or None, but got this {}", role,
                   type_name_of(object));
  return Tensor(to_tensor(object));
}

inline std::vector<Tensor> tensors_or_undefined(nb::handle objects, std::string_view role) {
  std::vector<Tensor> tensors;
  for (const nb::handle object : objects) tensors.push_back(tensor_or_undefined(object, role));
  return tensors;
}

inline nb::object tensor_or_none(const TensorBase& tensor) {
  if (!tensor.defined()) return nb::none();
  return wrap_tensor(tensor, reinterpret_cast<PyObject*>(tensor_type));
}

inline nb::tuple tensors_or_none(const std::vector<Tensor>& tensors) {
  nb::list objects;
  for (const Tensor& tensor : tensors) objects.append(tensor_or_none(tensor));
  return nb::tuple(objects);
}

}  // namespace rush::python
