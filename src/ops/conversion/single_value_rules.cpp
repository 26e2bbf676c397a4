#include <string_view>

#include <rushlight/tensor_base.h>

#include "core/check.h"

namespace rush::rules {

void _local_scalar_dense(const TensorBase& self) {
  check(self.numel() == 1, "expected a tensor with one element, but got sizes {}", self.sizes());
}

void _assert_async(const TensorBase& self, std::string_view /*assert_msg*/) {
  _local_scalar_dense(self);
}

}  // namespace rush::rules
