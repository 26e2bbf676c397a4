#pragma once

#include "core/make_tensor.h"
#include "dispatch/operator.h"

namespace rush {

/// Whether its storage does not hold its values, which plans, files and other libraries expect.
inline bool is_lazy(const TensorBase& tensor) {
  return tensor.is_conj() || tensor.is_neg() || tensor._is_zerotensor();
}

/// A copy in the same layout that is never lazy.
inline TensorBase plain_copy(const TensorBase& tensor) {
  return get_operator("aten::clone").call({tensor})[0].to_tensor();
}

}  // namespace rush
