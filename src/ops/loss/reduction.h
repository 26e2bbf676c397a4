#pragma once

// What the losses share.

#include <rushlight/tensor.h>

#include "core/check.h"
#include "core/type_promotion.h"
#include "core/visit_dtype.h"
#include "ops/loss/reduction_kind.h"

namespace rush {

inline Tensor reduced(const Tensor& losses, int64_t reduction) {
  if (loss_reduction(reduction) == LossReduction::None) return losses;
  return loss_reduction(reduction) == LossReduction::Mean ? losses.mean() : losses.sum();
}

/// The dtype of a loss that has no meaning for integers.
inline ScalarType real_loss_dtype(const Tensor& self, const Tensor& target) {
  const ScalarType dtype = promoted_dtype(self, target);
  check<NotImplementedError>(isFloatingType(dtype),
                             "expected floating-point tensors, but got {} and {}", self.dtype(),
                             target.dtype());
  return dtype;
}

}  // namespace rush
