#include "core/check.h"
#include "core/type_promotion.h"
#include "ops/pointwise/pointwise_spec.h"

namespace rush::rules {

TensorSpec polygamma(int64_t n, const TensorBase& self) {
  check(n >= 0, "the order of the derivative must not be negative, but got {}", n);
  return pointwise_spec({&self}, floating_dtype(self.dtype()));
}

}  // namespace rush::rules
