#include "core/check.h"
#include "core/tensor_spec.h"

namespace rush::rules {

TensorSpec _safe_softmax(const TensorBase& self, int64_t dim, std::optional<ScalarType> dtype) {
  wrap_dim(dim, self.dim());
  const ScalarType result = dtype.value_or(self.dtype());
  check<NotImplementedError>(isFloatingType(result) || self.numel() == 0,
                             "expected a floating-point dtype, but got {}. Pass one as dtype",
                             result);
  return TensorSpec::contiguous(self.sizes(), result);
}

TensorSpec _softmax(const TensorBase& self, int64_t dim, bool half_to_float) {
  check(!half_to_float || self.dtype() == kHalf, "half_to_float needs a float16 tensor, but got {}",
        self.dtype());
  return _safe_softmax(self, dim, half_to_float ? kFloat : self.dtype());
}

}  // namespace rush::rules
