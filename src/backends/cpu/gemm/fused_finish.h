#pragma once

#include <rushlight/tensor_base.h>

#include "backends/cpu/gemm/tile.h"

namespace rush::cpu {

/// Whether the micro-kernels can read an optional `bias` as it is.
inline bool is_plain_bias(const TensorBase& bias, int64_t channels) {
  return !bias.defined() || (bias.dim() == 1 && bias.size(0) == channels && bias.is_contiguous());
}

/// From the arguments that the packed operators share.
inline Finish<float> fused_finish(const TensorBase& bias, int64_t activation, double alpha,
                                  double beta) {
  return {.bias = bias.defined() ? bias.data_ptr<float>() : nullptr,
          .activation = static_cast<Activation>(activation),
          .alpha = static_cast<float>(alpha),
          .beta = static_cast<float>(beta)};
}

}  // namespace rush::cpu
