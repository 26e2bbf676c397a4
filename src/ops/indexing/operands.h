#pragma once

// Prepares tensors for the indexing kernels.

#include <rushlight/tensor.h>

#include "core/overlap.h"
#include "ops/check_writable.h"
#include "ops/indexing/index_checks.h"

namespace rush {

/// Along one dimension, a 0-d tensor is indexed as if it had sizes [1].
inline Tensor with_a_dim(const Tensor& tensor) {
  return tensor.dim() == 0 ? tensor.unsqueeze(0) : tensor;
}

/// `input`, or a copy of it, such that writing to `target` cannot change it under a kernel.
inline Tensor apart_from(const Tensor& target, const Tensor& input) {
  check_writable(target);
  const Overlap overlap = overlap_of(target, input);
  check(overlap == Overlap::None || overlap == Overlap::Possible,
        "an input shares memory with the tensor to write. Clone the input first.");
  return overlap == Overlap::None ? input : input.clone();
}

}  // namespace rush
