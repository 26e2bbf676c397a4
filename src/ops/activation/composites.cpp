#include <rushlight/ops/_prelu_kernel.h>
#include <rushlight/ops/elu.h>
#include <rushlight/ops/hardtanh.h>
#include <rushlight/ops/log_sigmoid.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/shape.h"
#include "core/visit_dtype.h"
#include "ops/pointwise/pointwise_spec.h"

namespace rush::composite {

Tensor relu6(const Tensor& self) { return rush::hardtanh(self, 0, 6); }
void relu6_(const Tensor& self) { rush::hardtanh_(self, 0, 6); }

Tensor prelu(const Tensor& self, const Tensor& weight) {
  const int64_t channels = self.dim() > 1 ? self.size(1) : 1;
  check(weight.dim() <= 1 && (weight.numel() == 1 || weight.numel() == channels),
        "expected one slope, or one for each of {} channels, but the weight has sizes {}", channels,
        weight.sizes());
  DimVector sizes(self.dim(), 1);
  if (self.dim() > 1) sizes[1] = weight.numel();
  return rush::_prelu_kernel(self, weight.reshape(sizes));
}

Tensor selu(const Tensor& self) {
  return rush::elu(self, /*alpha=*/1.6732632423543772, /*scale=*/1.0507009873554805);
}

Tensor celu(const Tensor& self, const Scalar& alpha) {
  check(!alpha.equal(0), "alpha must not be 0, as the input is divided by it");
  return rush::elu(self, alpha, /*scale=*/1, /*input_scale=*/1 / alpha.toDouble());
}

std::tuple<Tensor, Tensor> log_sigmoid_forward(const Tensor& self) {
  return {rush::log_sigmoid(self), (-self.abs()).exp().contiguous()};
}

Tensor glu(const Tensor& self, int64_t dim) {
  check(self.dim() > 0, "a 0-d tensor cannot be halved");
  const int64_t size = self.size(wrap_dim(dim, self.dim()));
  check(size % 2 == 0, "dimension {} must have an even size, but has {}", dim, size);
  const Tensor wide = self.to(compute_dtype(require_floating(self.dtype())));
  const Tensor gate = wide.narrow(dim, size / 2, size / 2).sigmoid();
  return (wide.narrow(dim, 0, size / 2) * gate).to(self.dtype());
}

}  // namespace rush::composite
