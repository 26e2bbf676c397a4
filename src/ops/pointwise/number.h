#pragma once

#include <rushlight/tensor.h>

#include "core/make_tensor.h"

namespace rush {

/// `value` as an operand that promotes as a Python number.
inline Tensor number(const Scalar& value) { return Tensor(wrap_number(value)); }

}  // namespace rush
