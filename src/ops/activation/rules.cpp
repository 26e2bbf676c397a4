#include <cmath>

#include <string_view>

#include "core/check.h"
#include "core/text.h"
#include "ops/pointwise/pointwise_spec.h"

namespace rush::rules {
namespace {

TensorSpec with_constants(const TensorBase& self, const Scalar& first, const Scalar& second) {
  first.check_fits(require_numeric(self.dtype()));
  second.check_fits(self.dtype());
  return pointwise_spec({&self}, self.dtype());
}

}  // namespace

TensorSpec hardtanh(const TensorBase& self, const Scalar& min_val, const Scalar& max_val) {
  check(self.dtype() != kByte || (min_val.toLong() >= 0 && max_val.toLong() >= 0),
        "the limits for a uint8 tensor must not be negative, but got {} and {}", min_val, max_val);
  return with_constants(self, min_val, max_val);
}

TensorSpec threshold(const TensorBase& self, const Scalar& threshold, const Scalar& value) {
  return with_constants(self, threshold, value);
}

TensorSpec _prelu_kernel(const TensorBase& self, const TensorBase& weight) {
  check(self.dtype() == weight.dtype(), "expected the weight to be {}, as the input is, but got {}",
        self.dtype(), weight.dtype());
  return pointwise_spec({&self, &weight}, require_floating(self.dtype()));
}

TensorSpec gelu(const TensorBase& self, std::string_view approximate) {
  if (approximate != "none" && approximate != "tanh") {
    fail(R"(approximate must be "none" or "tanh", but got {})", rush::quoted(approximate));
  }
  return pointwise_spec({&self}, require_floating(self.dtype()));
}

// Unlike other activations, it does not keep its input's layout in PyTorch.
TensorSpec log_sigmoid(const TensorBase& self) {
  return TensorSpec::contiguous(self.sizes(), require_floating(self.dtype()));
}

TensorSpec softshrink(const TensorBase& self, const Scalar& lambd) {
  check(lambd.toDouble() >= 0 && std::isfinite(lambd.toDouble()),
        "lambd must be finite and not negative, but got {}", lambd);
  lambd.check_fits(require_floating(self.dtype()));
  return pointwise_spec({&self}, self.dtype());
}

}  // namespace rush::rules
