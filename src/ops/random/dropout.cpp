#include <cmath>

#include <rushlight/ops/empty_like.h>
#include <rushlight/ops/native_dropout_backward.h>
#include <rushlight/ops/ones_like.h>

#include "core/check.h"
#include "ops/pointwise/pointwise_spec.h"

namespace rush::composite {
namespace {

bool drops_nothing(const Tensor& input, double p, bool train) {
  check(p >= 0 && p <= 1, "a probability must be from 0 to 1, but got {}", p);
  return !train || p == 0 || input.numel() == 0;
}

// True for what is kept.
Tensor keep_elements(const Tensor& input, double p) {
  return empty_like(input, kBool).bernoulli_(1 - p);
}

Tensor keep_channels(const Tensor& input, double p) {
  check(input.dim() >= 2, "expected a batch and channels, but got sizes {}", input.sizes());
  DimVector sizes{input.size(0), input.size(1)};
  sizes.resize(input.dim(), 1);
  return input.new_empty(sizes, kBool).bernoulli_(1 - p);
}

// What is kept grows, so that the mean stays the same. The backward pass is the same operator.
Tensor drop_to_zero(const Tensor& input, const Tensor& kept, double p) {
  if (p == 1) return input.mul(kept);
  require_floating_or_complex(input.dtype());
  return rush::native_dropout_backward(input, kept, 1 / (1 - p));
}

// Dropped elements go to SELU's lower limit, and an affine map restores the mean and variance.
Tensor drop_to_saturation(const Tensor& input, const Tensor& kept, double p) {
  if (p == 1) return input.mul(kept);
  constexpr double kSaturation = 1.7580993408473766;
  const double scale = 1 / std::sqrt((kSaturation * kSaturation * p + 1) * (1 - p));
  const Tensor shift = kept.to(input.dtype()).add(p - 1).mul(kSaturation * scale);
  return rush::native_dropout_backward(input, kept, scale).add(shift);
}

void replace(const Tensor& self, const Tensor& result) {
  if (!result.is_same(self)) self.copy_(result);
}

}  // namespace

Tensor dropout(const Tensor& input, double p, bool train) {
  if (drops_nothing(input, p, train)) return input;
  return drop_to_zero(input, keep_elements(input, p), p);
}

Tensor feature_dropout(const Tensor& input, double p, bool train) {
  if (drops_nothing(input, p, train)) return input;
  return drop_to_zero(input, keep_channels(input, p), p);
}

Tensor alpha_dropout(const Tensor& input, double p, bool train) {
  if (drops_nothing(input, p, train)) return input;
  return drop_to_saturation(input, keep_elements(input, p), p);
}

Tensor feature_alpha_dropout(const Tensor& input, double p, bool train) {
  if (drops_nothing(input, p, train)) return input;
  return drop_to_saturation(input, keep_channels(input, p), p);
}

void dropout_(const Tensor& self, double p, bool train) { replace(self, dropout(self, p, train)); }
void feature_dropout_(const Tensor& self, double p, bool train) {
  replace(self, feature_dropout(self, p, train));
}
void alpha_dropout_(const Tensor& self, double p, bool train) {
  replace(self, alpha_dropout(self, p, train));
}
void feature_alpha_dropout_(const Tensor& self, double p, bool train) {
  replace(self, feature_alpha_dropout(self, p, train));
}

std::tuple<Tensor, Tensor> native_dropout(const Tensor& input, double p,
                                          std::optional<bool> train) {
  if (drops_nothing(input, p, train.value_or(true)))
    return {input.clone(), ones_like(input, kBool)};
  const Tensor kept = keep_elements(input, p);
  return {drop_to_zero(input, kept, p), kept};
}

Tensor native_dropout_backward(const Tensor& grad_output, const Tensor& mask, double scale) {
  return grad_output.mul(mask).mul(scale);
}

}  // namespace rush::composite
