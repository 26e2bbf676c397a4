#include <rushlight/tensor_base.h>

#include "core/check.h"

namespace rush::rules {

void _pack_stacked_weights(ArrayRef<TensorBase> weights) {
  check(!weights.empty(), "expected at least one weight");
  for (const TensorBase& weight : weights) {
    check(weight.defined() && weight.dim() == 2 && weight.dtype() == kFloat &&
              weight.size(1) == weights[0].size(1),
          "the weights must be float32 matrices with equal numbers of columns");
  }
}

}  // namespace rush::rules
