#pragma once

// A nested tensor is a list of plain tensors, its parts, that have one rank and view one storage.
// It is contiguous if each part is, and starts where the one before it ends.

#include <vector>

#include <rushlight/tensor.h>

#include "dispatch/operator.h"

namespace rush {

/// Throws unless `tensor` is nested.
const std::vector<Tensor>& parts_of(const TensorBase& tensor);

/// Copies `parts` into one new storage, each in `format`.
Tensor nest_copies(TensorList parts, MemoryFormat format, TensorOptions options = {});
/// Uses `parts` as they are if they view one storage, and otherwise copies them.
Tensor nest(std::vector<Tensor> parts);

/// Runs an operator that has a nested tensor among its arguments.
Stack call_on_nested(const Operator& op, Stack& arguments);

}  // namespace rush
