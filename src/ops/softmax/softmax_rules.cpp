#include "ops/softmax/softmax_rules.h"

#include "core/check.h"

namespace rush::rules {
namespace {

void check_mask(const TensorBase& mask, const TensorBase& scores) {
  check(mask.dtype() == kBool && broadcasts_to(mask.sizes(), scores.sizes()),
        "the mask must be bools that broadcast to the scores' sizes {}, but is {} of sizes {}",
        scores.sizes(), mask.dtype(), mask.sizes());
}

}  // namespace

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

TensorSpec _softmax_backward_data(const TensorBase& grad_output, const TensorBase& output,
                                  int64_t dim, ScalarType input_dtype) {
  check(grad_output.is_floating_point() && output.dtype() == grad_output.dtype(),
        "the gradient and the output must have one floating-point dtype, but are {} and {}",
        grad_output.dtype(), output.dtype());
  check(grad_output.sizes() == output.sizes(), "the gradient has sizes {}, but the output {}",
        grad_output.sizes(), output.sizes());
  wrap_dim(dim, output.dim());
  const bool was_half_to_float = output.dtype() == kFloat && input_dtype == kHalf;
  return TensorSpec::contiguous(output.sizes(), was_half_to_float ? kHalf : output.dtype());
}

TensorSpec _softmax_excluding(const TensorBase& self, const TensorBase& mask, int64_t dim) {
  check_mask(mask, self);
  return _softmax(self, dim, false);
}

TensorSpec _softmax_excluding_backward(const TensorBase& grad_output, const TensorBase& output,
                                       const TensorBase& mask, int64_t dim) {
  check_mask(mask, output);
  return _softmax_backward_data(grad_output, output, dim, output.dtype());
}

}  // namespace rush::rules
