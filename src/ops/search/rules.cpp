#include "core/check.h"
#include "core/tensor_spec.h"

namespace rush::rules {

TensorSpec _bisect(const TensorBase& sorted, const TensorBase& values, bool /*right*/) {
  check(sorted.dim() > 0, "the sorted sequence must have a dimension, but is 0-d");
  const int64_t leading = sorted.dim() - 1;
  check(leading == 0 || (values.dim() == sorted.dim() &&
                         values.sizes().slice(0, leading) == sorted.sizes().slice(0, leading)),
        "a sorted sequence of sizes {} and values of sizes {} may differ only in the last size",
        sorted.sizes(), values.sizes());
  check(sorted.dtype() == values.dtype(), "expected {} values, but got {}", sorted.dtype(),
        values.dtype());
  return TensorSpec::contiguous(values.sizes(), kLong);
}

TensorSpec _row_order(const TensorBase& self) {
  check(self.dim() == 2, "expected a matrix, but got sizes {}", self.sizes());
  return TensorSpec::contiguous({self.size(0)}, kLong);
}

}  // namespace rush::rules
