// Evenly spaced numbers.

#include <rushlight/ops/arange.h>
#include <rushlight/ops/linspace.h>
#include <rushlight/ops/logspace.h>

#include "core/check.h"

namespace rush::composite {
namespace {

Scalar bound(const Tensor& tensor) {
  check(tensor.dim() == 0, "each end must be a 0-d tensor, but one has sizes {}", tensor.sizes());
  return tensor.item();
}

}  // namespace

Tensor arange(const Scalar& end, TensorOptions options) { return rush::arange(0, end, 1, options); }

Tensor arange(const Scalar& start, const Scalar& end, TensorOptions options) {
  return rush::arange(start, end, 1, options);
}

Tensor linspace(const Tensor& start, const Tensor& end, int64_t steps, TensorOptions options) {
  return rush::linspace(bound(start), bound(end), steps, options);
}
Tensor linspace(const Tensor& start, const Scalar& end, int64_t steps, TensorOptions options) {
  return rush::linspace(bound(start), end, steps, options);
}
Tensor linspace(const Scalar& start, const Tensor& end, int64_t steps, TensorOptions options) {
  return rush::linspace(start, bound(end), steps, options);
}

Tensor logspace(const Tensor& start, const Tensor& end, int64_t steps, double base,
                TensorOptions options) {
  return rush::logspace(bound(start), bound(end), steps, base, options);
}
Tensor logspace(const Tensor& start, const Scalar& end, int64_t steps, double base,
                TensorOptions options) {
  return rush::logspace(bound(start), end, steps, base, options);
}
Tensor logspace(const Scalar& start, const Tensor& end, int64_t steps, double base,
                TensorOptions options) {
  return rush::logspace(start, bound(end), steps, base, options);
}

}  // namespace rush::composite
