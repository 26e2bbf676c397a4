#pragma once

// What make_tensor.cpp does for accelerators.

#include "core/streams.h"
#include "core/tensor_spec.h"

namespace rush {

/// A CPU tensor with new, uninitialised memory that `accelerator` copies without waiting.
TensorBase allocate_pinned(const TensorSpec& spec, DeviceType accelerator);

/// Once the memory of `tensor` is freed, it is not reused until `stream` has done the work that it
/// was given until then. Borrowed memory is its owner's to keep.
void record_stream(const TensorBase& tensor, DeviceStream stream);

}  // namespace rush
