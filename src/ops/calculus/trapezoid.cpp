// Integrals by the trapezoidal rule.

#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/shape.h"
#include "ops/view/lying_along.h"

namespace rush::composite {
namespace {

void check_samples(const Tensor& samples) {
  check(samples.dtype() != kBool, "cannot integrate bools. Convert the tensor first.");
}

double real_step(const Scalar& dx) {
  check(!dx.isBoolean() && !dx.isComplex(), "dx must be a real number, but got {}", dx);
  return dx.toDouble();
}

// The sums of the two parallel sides of each trapezoid.
Tensor sides(const Tensor& y, int64_t dim) {
  check_samples(y);
  return y.slice(dim, 0, -1) + y.slice(dim, 1);
}

// A vector of coordinates runs along `dim`. Any other tensor broadcasts.
Tensor widths(const Tensor& y, const Tensor& x, int64_t dim) {
  check_samples(x);
  dim = wrap_dim(dim, y.dim());
  Tensor points = x;
  if (x.dim() == 1) {
    check(x.numel() == y.size(dim), "expected a coordinate for each of {} samples, but got {}",
          y.size(dim), x.numel());
    points = lying_along(x, dim, y.dim());
  }
  while (points.dim() < y.dim()) points = points.unsqueeze(0);
  return points.diff(1, dim);
}

}  // namespace

Tensor trapezoid(const Tensor& y, const Tensor& x, int64_t dim) {
  if (y.size(dim) == 0) return y.sum(dim, false, y.dtype());
  return (sides(y, dim) * widths(y, x, dim)).sum(wrap_dim(dim, y.dim())) / 2;
}

// Every sample counts once, apart from those at the ends, which count half.
Tensor trapezoid(const Tensor& y, const Scalar& dx, int64_t dim) {
  if (y.size(dim) == 0) return y.sum(dim, false, y.dtype());
  check_samples(y);
  return (y.sum(dim) - (y.select(dim, 0) + y.select(dim, -1)) * 0.5) * real_step(dx);
}

Tensor trapz(const Tensor& y, const Tensor& x, int64_t dim) { return trapezoid(y, x, dim); }
Tensor trapz(const Tensor& y, double dx, int64_t dim) { return trapezoid(y, dx, dim); }

Tensor cumulative_trapezoid(const Tensor& y, const Tensor& x, int64_t dim) {
  return (sides(y, dim) * widths(y, x, dim)).cumsum(wrap_dim(dim, y.dim())) / 2;
}

Tensor cumulative_trapezoid(const Tensor& y, const Scalar& dx, int64_t dim) {
  return (sides(y, dim) * (real_step(dx) / 2)).cumsum(dim);
}

}  // namespace rush::composite
