#include <rushlight/ops/where.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "ops/pointwise/number.h"

namespace rush::composite {

Tensor min(const Tensor& self, const Tensor& other) { return self.minimum(other); }
Tensor max(const Tensor& self, const Tensor& other) { return self.maximum(other); }

Tensor fmin(const Tensor& self, const Tensor& other) {
  return rush::where((self < other) | other.isnan(), self, other);
}
Tensor fmax(const Tensor& self, const Tensor& other) {
  return rush::where((self > other) | other.isnan(), self, other);
}

Tensor heaviside(const Tensor& self, const Tensor& values) {
  check(self.dtype() == values.dtype(), "expected equal dtypes, but got {} and {}", self.dtype(),
        values.dtype());
  return rush::where(self == 0, values, self > 0);
}

Tensor clamp_min(const Tensor& self, const Scalar& min) { return self.clamp(min); }
Tensor clamp_max(const Tensor& self, const Scalar& max) { return self.clamp(std::nullopt, max); }
Tensor clamp_min(const Tensor& self, const Tensor& min) { return self.maximum(min); }
Tensor clamp_max(const Tensor& self, const Tensor& max) { return self.minimum(max); }
Tensor clip(const Tensor& self, const std::optional<Scalar>& min,
            const std::optional<Scalar>& max) {
  return self.clamp(min, max);
}
Tensor clip(const Tensor& self, const Tensor& min, const Tensor& max) {
  return self.clamp(min, max);
}

Tensor where(const Tensor& condition, const Tensor& self, const Scalar& other) {
  return rush::where(condition, self, number(other));
}
Tensor where(const Tensor& condition, const Scalar& self, const Tensor& other) {
  return rush::where(condition, number(self), other);
}
Tensor where(const Tensor& condition, const Scalar& self, const Scalar& other) {
  return rush::where(condition, number(self), number(other));
}

Tensor masked_fill(const Tensor& self, const Tensor& mask, const Tensor& value) {
  check(value.dim() == 0, "the value must be a 0-d tensor, but has sizes {}", value.sizes());
  check(mask.dtype() == kBool, "the mask must be a bool tensor, but got {}", mask.dtype());
  // A complex value will do for real numbers only if it is real itself.
  if (value.is_complex() && !self.is_complex()) return self.masked_fill(mask, value.item());
  return rush::where(mask, value.to(self.dtype()), self).contiguous();
}

}  // namespace rush::composite
