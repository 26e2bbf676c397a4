#include "core/check.h"
#include "core/tensor_spec.h"

namespace rush::rules {

void _integer_list(const TensorBase& self) {
  check(isIntegralType(self.dtype(), false), "expected a tensor of integers, but got {}",
        self.dtype());
}

TensorSpec _integer_tensor(IntArrayRef values, TensorOptions options) {
  return TensorSpec::contiguous(static_cast<int64_t>(values.size()),
                                options.dtype_opt().value_or(kLong));
}

}  // namespace rush::rules
