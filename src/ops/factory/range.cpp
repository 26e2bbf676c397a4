// Evenly spaced numbers.

#include <cmath>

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

// Unlike `arange`, it includes the end.
Tensor range(const Scalar& start, const Scalar& end, const Scalar& step, TensorOptions options) {
  const double steps = (end.toDouble() - start.toDouble()) / step.toDouble();
  check(std::isfinite(steps) && steps >= 0, "steps of {} do not lead from {} to {}",
        step.toDouble(), start.toDouble(), end.toDouble());
  const Tensor counts = rush::arange(std::floor(steps) + 1, options.dtype(kDouble));
  return counts.mul(step).add(start).to(options.dtype_opt().value_or(kFloat));
}

Tensor _dim_arange(const Tensor& like, int64_t dim) {
  return rush::arange(like.size(dim), like.options().dtype(kLong));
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
