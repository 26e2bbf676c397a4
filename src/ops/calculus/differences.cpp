// Differences of neighbours, and the derivatives that they estimate.

#include <rushlight/ops/cat.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/shape.h"
#include "ops/view/lying_along.h"

namespace rush::composite {
namespace {

using Tensors = std::vector<Tensor>;

// Every run of three neighbours along a dimension.
struct Triples {
  Triples(const Tensor& line, int64_t dim)
      : before(line.slice(dim, 0, -2)), middle(line.slice(dim, 1, -1)), after(line.slice(dim, 2)) {}

  Tensor before;
  Tensor middle;
  Tensor after;
};

Tensor derivative(const Tensor& f, int64_t dim, const Scalar& step, int64_t edge_order) {
  const Triples all(f, dim);
  const Tensor inside = (all.after - all.before) / step / 2;
  if (edge_order == 1) {
    return cat(
        {f.slice(dim, 0, 2).diff(1, dim) / step, inside, f.slice(dim, -2).diff(1, dim) / step},
        dim);
  }
  const Triples first(f.slice(dim, 0, 3), dim);
  const Triples last(f.slice(dim, -3), dim);
  return cat({(-1.5 * first.before + 2 * first.middle - 0.5 * first.after) / step, inside,
              (0.5 * last.before - 2 * last.middle + 1.5 * last.after) / step},
             dim);
}

enum class Point { Before, Middle, After };

// The slope, at one point of each triple, of the parabola through all three.
Tensor parabola_slope(const Tensor& f, const Tensor& steps, int64_t dim, Point at) {
  const Triples values(f, dim);
  const Tensor left = steps.slice(dim, 0, -1);
  const Tensor right = steps.slice(dim, 1);
  const Tensor both = left + right;
  const auto weigh = [&](const Tensor& before, const Tensor& middle, const Tensor& after) {
    return before / (left * both) * values.before + middle / (left * right) * values.middle +
           after / (right * both) * values.after;
  };
  if (at == Point::Before) return weigh(-(2 * left + right), both, -left);
  if (at == Point::After) return weigh(right, -both, 2 * right + left);
  return weigh(-right, right - left, left);
}

Tensor derivative(const Tensor& f, int64_t dim, const Tensor& coordinates, int64_t edge_order) {
  check(coordinates.dim() == 1 && coordinates.numel() == f.size(dim) &&
            coordinates.device() == f.device(),
        "expected a vector of {} coordinates on {} for dimension {}, but got sizes {} on {}",
        f.size(dim), f.device(), dim, coordinates.sizes(), coordinates.device());
  const Tensor steps = lying_along(coordinates.diff(), dim, f.dim());
  const auto edge = [&](Point at) {
    const auto outermost = [&](const Tensor& line, int64_t count) {
      return line.narrow(dim, at == Point::Before ? 0 : -count, count);
    };
    if (edge_order == 1) return outermost(f, 2).diff(1, dim) / outermost(steps, 1);
    return parabola_slope(outermost(f, 3), outermost(steps, 2), dim, at);
  };
  return cat(
      {edge(Point::Before), parabola_slope(f, steps, dim, Point::Middle), edge(Point::After)}, dim);
}

// A spacing is the step between samples, or a tensor of their coordinates.
template <class Spacing>
Tensors derivatives(const Tensor& self, ArrayRef<Spacing> spacing, IntArrayRef dim,
                    int64_t edge_order) {
  check(self.dtype() != kByte, "differences of uint8 would wrap. Convert the tensor first.");
  check(spacing.size() == dim.size(), "expected a spacing for each of dimensions {}, but got {}",
        dim, spacing.size());
  check(edge_order == 1 || edge_order == 2, "edge_order must be 1 or 2, but got {}", edge_order);
  Tensors results;
  for (const int64_t axis : wrap_dims(dim, self.dim())) {
    check(self.size(axis) > edge_order, "dimension {} needs more than {} samples, but has {}", axis,
          edge_order, self.size(axis));
    results.push_back(derivative(self, axis, spacing[results.size()], edge_order));
  }
  return results;
}

DimVector one_or_all(const Tensor& self, std::optional<int64_t> dim) {
  return dim ? DimVector{*dim} : dim_order_of(MemoryFormat::Contiguous, self.dim());
}

}  // namespace

Tensor diff(const Tensor& self, int64_t n, int64_t dim, const Tensor& prepend,
            const Tensor& append) {
  check(self.dim() > 0, "expected a tensor with dimensions, but got a 0-d one");
  check(n >= 0, "the order must not be negative, but got {}", n);
  std::vector<Tensor> pieces;
  for (const Tensor& piece : {prepend, self, append}) {
    if (!piece.defined()) continue;
    check(piece.dim() == self.dim(), "prepend and append need {} dimensions, but one has sizes {}",
          self.dim(), piece.sizes());
    pieces.push_back(piece);
  }
  if (n == 0) return self.clone();
  Tensor result = pieces.size() > 1 ? cat(pieces, dim) : self;
  do {
    const Tensor later = result.slice(dim, 1);
    const Tensor earlier = result.slice(dim, 0, -1);
    result = result.dtype() == kBool ? later.ne(earlier) : later.sub(earlier);
  } while (--n > 0 && result.size(dim) > 0);
  return result;
}

Tensors gradient(const Tensor& self, const Scalar& spacing, IntArrayRef dim, int64_t edge_order) {
  return derivatives<Scalar>(self, std::vector<Scalar>(dim.size(), spacing), dim, edge_order);
}
Tensors gradient(const Tensor& self, ArrayRef<double> spacing, IntArrayRef dim,
                 int64_t edge_order) {
  return derivatives(self, spacing, dim, edge_order);
}
Tensors gradient(const Tensor& self, TensorList spacing, IntArrayRef dim, int64_t edge_order) {
  return derivatives(self, spacing, dim, edge_order);
}
Tensors gradient(const Tensor& self, IntArrayRef dim, int64_t edge_order) {
  return gradient(self, Scalar(1), dim, edge_order);
}

Tensors gradient(const Tensor& self, const std::optional<Scalar>& spacing,
                 std::optional<int64_t> dim, int64_t edge_order) {
  return gradient(self, spacing.value_or(1), one_or_all(self, dim), edge_order);
}
Tensors gradient(const Tensor& self, ArrayRef<double> spacing, std::optional<int64_t> dim,
                 int64_t edge_order) {
  return derivatives(self, spacing, one_or_all(self, dim), edge_order);
}
Tensors gradient(const Tensor& self, TensorList spacing, std::optional<int64_t> dim,
                 int64_t edge_order) {
  return derivatives(self, spacing, one_or_all(self, dim), edge_order);
}

}  // namespace rush::composite
