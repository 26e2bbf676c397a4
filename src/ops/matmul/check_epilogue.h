#pragma once

#include "core/check.h"
#include "core/tensor_spec.h"
#include "ops/epilogue.h"

namespace rush {

/// Checks what a packed product or convolution adds to its result and applies to it.
inline void check_epilogue(const TensorSpec& result, const TensorBase& bias,
                           const TensorBase& residual, int64_t activation) {
  check(activation >= 0 && activation <= static_cast<int64_t>(Activation::Hardswish),
        "there is no activation number {}", activation);
  if (bias.defined()) {
    check(bias.dtype() == kFloat, "bias must be float32, but is {}", bias.dtype());
  }
  if (!residual.defined()) return;
  check(residual.dtype() == kFloat, "residual must be float32, but is {}", residual.dtype());
  check(broadcasts_to(residual.sizes(), result.sizes),
        "residual has sizes {}, which do not broadcast to the result's {}", residual.sizes(),
        IntArrayRef(result.sizes));
}

}  // namespace rush
