#pragma once

#include <optional>

#include "dispatch/operator.h"

namespace rush {

/// The result of an arithmetic operator, if a zero tensor among its operands decides it. As in
/// PyTorch the other operand is then not read: zero times NaN is zero, and x over zero is infinity.
std::optional<TensorBase> decided_by_zero_tensor(const Operator& op, const Stack& arguments);

}  // namespace rush
