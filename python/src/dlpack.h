#pragma once

// The Python array API's exchange protocol, in its DLPack 1 and earlier forms.

#include <optional>

#include <rushlight/tensor_base.h>

#include "bindings.h"

namespace rush::python {

/// A tensor over `source`'s memory. What a tensor cannot view (memory that is read-only or
/// misaligned, or negative strides) is copied, unless `copy` is false.
TensorBase import_dlpack(nb::handle source, std::optional<bool> copy);

/// A capsule that keeps `tensor`'s memory alive, and in place, for a consumer that will use it on
/// `stream`.
nb::object export_dlpack(const TensorBase& tensor, nb::handle stream, bool versioned, bool is_copy);

/// What `__dlpack_device__` returns.
nb::tuple dlpack_device(const TensorBase& tensor);

}  // namespace rush::python
