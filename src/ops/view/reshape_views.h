#pragma once

#include <optional>

#include <rushlight/tensor_base.h>

namespace rush {

/// Replaces a -1 in `wanted` by the size that makes `numel` elements.
DimVector infer_sizes(IntArrayRef wanted, int64_t numel);

/// The strides with which `self` can be seen with `sizes`, if there are any.
std::optional<DimVector> strides_for_view(const TensorBase& self, IntArrayRef sizes);

}  // namespace rush
