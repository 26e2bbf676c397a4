#pragma once

#include <initializer_list>

#include "core/tensor_spec.h"

namespace rush {

/// The result of a pointwise operator: the sizes that `inputs` broadcast to, with no gaps, in the
/// order of dimensions that the inputs have. Where they disagree, the earlier input decides.
TensorSpec pointwise_spec(std::initializer_list<const TensorBase*> inputs, ScalarType dtype);

/// Each returns `dtype`, or throws an error that says what would do.
ScalarType require_floating(ScalarType dtype);
ScalarType require_floating_or_complex(ScalarType dtype);
ScalarType require_real(ScalarType dtype);
ScalarType require_numeric(ScalarType dtype);

}  // namespace rush
