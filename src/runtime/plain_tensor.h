#pragma once

#include "core/make_tensor.h"
#include "dispatch/operator.h"
#include "ops/kinds/tensor_kind.h"

namespace rush {

/// A copy in the same layout that is never lazy.
inline TensorBase plain_copy(const TensorBase& tensor) {
  return get_operator("aten::clone").call({tensor})[0].to_tensor();
}

}  // namespace rush
