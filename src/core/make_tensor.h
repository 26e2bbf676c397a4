#pragma once

// The only ways in which a tensor comes to be, or changes shape. Each checks that every element
// lies inside the storage, so no kernel has to.

#include <functional>

#include <rushlight/tensor_base.h>

#include "core/tensor_spec.h"

namespace rush {

/// A tensor with new, uninitialised memory; on the meta device, with none.
TensorBase allocate_tensor(const TensorSpec& spec, Device device);

/// A tensor that claims to be on `device`, but has no memory. The caller marks it as all zeros.
TensorBase make_without_memory(const TensorSpec& spec, Device device);

/// Another view of `base`'s storage, conjugated, negated or zero if that is.
TensorBase make_view(const TensorBase& base, ViewSpec spec);

/// A 1-d uint8 tensor over memory that someone else owns; take views of it with `make_view`.
/// `on_release`, if given, is called when the last of them goes, and may hold the owner alive.
TensorBase borrow_bytes(void* data, size_t bytes, Device device,
                        std::function<void(void*)> on_release = nullptr);

/// The whole storage of `tensor`, as a 1-d uint8 view of the bytes as they are stored.
TensorBase storage_bytes(const TensorBase& tensor);

/// Changes `tensor` itself, and so all its handles, into another view of its storage.
void set_view(const TensorBase& tensor, ViewSpec spec);

/// Gives `tensor` new sizes and strides, and grows its storage if needed, keeping the old bytes.
void resize_tensor(const TensorBase& tensor, IntArrayRef sizes, IntArrayRef strides);

/// A 0-d CPU tensor that promotes as the Python number `value` does.
TensorBase wrap_number(const Scalar& value);
inline bool is_wrapped_number(const TensorBase& tensor) { return tensor.impl().wrapped_number; }

/// The first element of a CPU tensor.
Scalar read_scalar(const TensorBase& tensor);

}  // namespace rush
