// Leaky ReLU with random slopes in training, and with their mean otherwise.

#include <rushlight/ops/empty_like.h>
#include <rushlight/ops/leaky_relu.h>

#include "core/check.h"
#include "internal_ops/_random_slopes.h"

namespace rush::composite {

using OptionalGenerator = std::optional<Generator>;

// `noise` gets the factor of each element.
Tensor rrelu_with_noise(const Tensor& self, const Tensor& noise, const Scalar& lower,
                        const Scalar& upper, bool training, OptionalGenerator generator) {
  check(noise.sizes() == self.sizes(), "expected noise of sizes {}, but got {}", self.sizes(),
        noise.sizes());
  if (!training) return leaky_relu(self, (lower.toDouble() + upper.toDouble()) / 2).contiguous();
  check(noise.dtype() == self.dtype(), "expected {} noise, but got {}", self.dtype(),
        noise.dtype());
  const Tensor factors = _random_slopes(self, lower.toDouble(), upper.toDouble(), generator);
  noise.copy_(factors);
  return factors.mul(self);
}

std::tuple<Tensor, Tensor> rrelu_with_noise_functional(const Tensor& self, const Tensor& noise,
                                                       const Scalar& lower, const Scalar& upper,
                                                       bool training, OptionalGenerator generator) {
  const Tensor factors = noise.clone();
  return {rrelu_with_noise(self, factors, lower, upper, training, generator), factors};
}

Tensor rrelu(const Tensor& self, const Scalar& lower, const Scalar& upper, bool training,
             OptionalGenerator generator) {
  check(lower.toDouble() <= upper.toDouble(), "expected the lower bound first, but got {} and {}",
        lower, upper);
  return rrelu_with_noise(self, empty_like(self), lower, upper, training, generator);
}

void rrelu_with_noise_(const Tensor& self, const Tensor& noise, const Scalar& lower,
                       const Scalar& upper, bool training, OptionalGenerator generator) {
  // The backward pass may need the input.
  self.copy_(rrelu_with_noise(self.clone(), noise, lower, upper, training, generator));
}

}  // namespace rush::composite
