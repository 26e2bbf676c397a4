#pragma once

// What the indexing operators ask of their arguments.

#include <rushlight/tensor_base.h>

#include "core/check.h"
#include "core/shape.h"

namespace rush {

inline void check_index_dtype(const TensorBase& index) {
  check(index.dtype() == kLong || index.dtype() == kInt,
        "indices must be int64 or int32, but got {}", index.dtype());
}

inline void check_source_dtype(const TensorBase& self, const TensorBase& source) {
  check(source.dtype() == self.dtype(), "expected {} values to write, but got {}", self.dtype(),
        source.dtype());
}

inline DimVector sizes_with_mask(const TensorBase& self, const TensorBase& mask) {
  check(mask.dtype() == kBool, "the mask must be bool, but got {}", mask.dtype());
  return broadcast_sizes(self.sizes(), mask.sizes());
}

}  // namespace rush
