#pragma once

// Numbers that an accelerator's pointwise kernels take by value.

#include <rushlight/scalar.h>

namespace rush {

/// A cast to a dtype of the number's own kind or a higher one, or to bool. Unlike `Scalar::to` it
/// wraps and overflows.
Scalar cast_number(const Scalar& number, ScalarType dtype);

/// A `Scalar` argument, as the formula gets it beside tensors of `dtype`.
Scalar cast_constant(const Scalar& number, ScalarType dtype);

}  // namespace rush
