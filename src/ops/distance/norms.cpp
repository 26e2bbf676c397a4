#include <cmath>
#include <limits>

#include <rushlight/ops/linalg_inv_ex.h>
#include <rushlight/ops/linalg_matrix_norm.h>
#include <rushlight/ops/linalg_svdvals.h>
#include <rushlight/ops/linalg_vector_norm.h>
#include <rushlight/ops/nuclear_norm.h>
#include <rushlight/ops/resolve_conj.h>
#include <rushlight/ops/view_as_real.h>
#include <rushlight/tensor_operators.h>

#include "core/dim_set.h"
#include "core/text.h"
#include "core/visit_dtype.h"
#include "ops/distance/arguments.h"
#include "ops/linalg/matrix_views.h"

namespace rush::composite {
namespace {

using OptionalDtype = std::optional<ScalarType>;

constexpr std::nullopt_t kAllDims = std::nullopt;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

Tensor norm_of_magnitudes(const Tensor& magnitudes, double order, IntArrayRef dims, bool keepdim) {
  if (order == 0) return (magnitudes != 0).sum(dims, keepdim);
  if (order == 1) return magnitudes.sum(dims, keepdim);
  if (std::isinf(order)) {
    return order > 0 ? magnitudes.amax(dims, keepdim) : magnitudes.amin(dims, keepdim);
  }
  return magnitudes.pow(order).sum(dims, keepdim).pow(1 / order);
}

// The parts of complex numbers count as elements of their own.
Tensor euclidean_norm_of_parts(const Tensor& self, OptionalIntArrayRef dim, bool keepdim) {
  const DimSet reduced = DimSet::reduced(dim, self.dim());
  DimVector dims{self.dim()};
  for (int64_t each = 0; each < self.dim(); ++each) {
    if (reduced.contains(each)) dims.push_back(each);
  }
  const Tensor parts = rush::view_as_real(rush::resolve_conj(self));
  const Tensor norms = rush::linalg_vector_norm(parts, 2, dims, keepdim);
  return keepdim ? norms.squeeze(-1) : norms;
}

// Calls `measure` on `self` with the two dimensions `dim` moved last, and shapes what it returns.
template <class Measure>
Tensor norm_of_matrices(const Tensor& self, IntArrayRef dim, bool keepdim, OptionalDtype dtype,
                        const Measure& measure) {
  check_matrices("the input", self);
  check(dim.size() == 2, "a matrix norm takes two dimensions, but dim is {}", dim);
  const DimVector dims = wrap_dims(dim, self.dim());
  const Tensor norms = measure(self.to(measured_dtype(self, dtype)).movedim(dims, {-2, -1}));
  DimVector sizes = self.sizes();
  sizes[dims[0]] = sizes[dims[1]] = 1;
  return keepdim ? norms.reshape(sizes) : norms;
}

// PyTorch raises a ValueError for a condition number, and a RuntimeError for a norm.
template <class Exception>
void check_matrix_order(double order) {
  const double size = std::abs(order);
  check<Exception>(size == 1 || size == 2 || size == kInfinity,
                   "the order of a matrix norm must be 1, 2 or inf or their negatives, but is {}",
                   order);
}

template <class Exception>
void check_matrix_order(std::string_view order) {
  if (order == "fro" || order == "nuc") return;
  fail<Exception>(R"(a named matrix norm must be "fro" or "nuc", but is {})", rush::quoted(order));
}

template <class Order>
Tensor condition_by_inverse(const Tensor& self, const Order& order) {
  const auto [inverse, info] = rush::linalg_inv_ex(in_double_precision(self));
  const Tensor product = rush::linalg_matrix_norm(in_double_precision(self), order) *
                         rush::linalg_matrix_norm(inverse, order);
  return product.masked_fill((info > 0) | product.isnan(), kInfinity)
      .to(toRealValueType(self.dtype()));
}

}  // namespace

Tensor linalg_vector_norm(const Tensor& self, const Scalar& ord, OptionalIntArrayRef dim,
                          bool keepdim, OptionalDtype dtype) {
  const ScalarType measured = measured_dtype(self, dtype);
  const Tensor x = self.to(compute_dtype(measured));
  const Tensor norms =
      x.is_complex() && ord.equal(2)
          ? euclidean_norm_of_parts(x, dim, keepdim)
          : norm_of_magnitudes(x.abs(), ord.toDouble(), dim.value_or(IntArrayRef()), keepdim);
  return norms.to(toRealValueType(measured));
}

Tensor linalg_matrix_norm(const Tensor& self, const Scalar& ord, IntArrayRef dim, bool keepdim,
                          OptionalDtype dtype) {
  const double order = real_order(ord);
  check_matrix_order<Error>(order);
  return norm_of_matrices(self, dim, keepdim, dtype, [&](const Tensor& matrices) {
    const Tensor candidates =
        std::abs(order) == 2 ? rush::linalg_svdvals(matrices)
                             : rush::linalg_vector_norm(matrices, 1, std::isinf(order) ? -1 : -2);
    if (order < 0) return candidates.amin(-1);
    return candidates.size(-1) == 0 ? candidates.sum(-1) : candidates.amax(-1);
  });
}

Tensor linalg_matrix_norm(const Tensor& self, std::string_view ord, IntArrayRef dim, bool keepdim,
                          OptionalDtype dtype) {
  check_matrix_order<Error>(ord);
  return norm_of_matrices(self, dim, keepdim, dtype, [&](const Tensor& matrices) {
    return ord == "nuc" ? rush::linalg_svdvals(matrices).sum(-1)
                        : rush::linalg_vector_norm(matrices, 2, {-2, -1});
  });
}

Tensor linalg_norm(const Tensor& self, const std::optional<Scalar>& ord, OptionalIntArrayRef dim,
                   bool keepdim, OptionalDtype dtype) {
  const int64_t count = dim ? static_cast<int64_t>(dim->size()) : self.dim();
  check(count == 1 || count == 2 || (!dim && !ord),
        "a norm is over one dimension or two, but this one is over {}. linalg_vector_norm takes "
        "any number.",
        count);
  if (!ord || count != 2)
    return rush::linalg_vector_norm(self, ord.value_or(2), dim, keepdim, dtype);
  const DimVector both{0, 1};
  return rush::linalg_matrix_norm(self, *ord, dim.value_or(both), keepdim, dtype);
}

Tensor linalg_norm(const Tensor& self, std::string_view ord, OptionalIntArrayRef dim, bool keepdim,
                   OptionalDtype dtype) {
  if (!dim) check_rank("without dim, the input", self, 2);
  const DimVector both{0, 1};
  return rush::linalg_matrix_norm(self, ord, dim.value_or(both), keepdim, dtype);
}

Tensor linalg_cond(const Tensor& self, const std::optional<Scalar>& p) {
  check_matrices("the input", self);
  const double order = real_order<ValueError>(p.value_or(2));
  check_matrix_order<ValueError>(order);
  const ScalarType real = toRealValueType(self.dtype());
  if (self.numel() == 0) return self.new_zeros(batch_sizes(self), self.options().dtype(real));
  if (std::abs(order) != 2) return condition_by_inverse(self, Scalar(order));
  const Tensor values = rush::linalg_svdvals(self);
  const Tensor largest = values.select(-1, 0);
  const Tensor smallest = values.select(-1, -1);
  return order > 0 ? largest / smallest : smallest / largest;
}

Tensor linalg_cond(const Tensor& self, std::string_view p) {
  check_matrix_order<ValueError>(p);
  return condition_by_inverse(self, p);
}

Tensor norm(const Tensor& self, const Scalar& p) { return rush::linalg_vector_norm(self, p); }
Tensor norm(const Tensor& self, const std::optional<Scalar>& p, ScalarType dtype) {
  return rush::linalg_vector_norm(self, p.value_or(2), kAllDims, false, dtype);
}
Tensor norm(const Tensor& self, const std::optional<Scalar>& p, IntArrayRef dim, bool keepdim) {
  return rush::linalg_vector_norm(self, p.value_or(2), dim, keepdim);
}
Tensor norm(const Tensor& self, const std::optional<Scalar>& p, IntArrayRef dim, bool keepdim,
            ScalarType dtype) {
  return rush::linalg_vector_norm(self, p.value_or(2), dim, keepdim, dtype);
}

Tensor frobenius_norm(const Tensor& self, IntArrayRef dim, bool keepdim) {
  check(dim.size() <= 2, "expected at most two dimensions, but dim is {}", dim);
  return rush::linalg_vector_norm(self, 2, dim, keepdim);
}

Tensor nuclear_norm(const Tensor& self, bool keepdim) {
  return rush::nuclear_norm(self, {-2, -1}, keepdim);
}
Tensor nuclear_norm(const Tensor& self, IntArrayRef dim, bool keepdim) {
  return rush::linalg_matrix_norm(self, "nuc", dim, keepdim);
}

Tensor renorm(const Tensor& self, const Scalar& p, int64_t dim, const Scalar& maxnorm) {
  // PyTorch's margin, which keeps the rounded result within the limit.
  constexpr double kMargin = 1e-7;
  check(real_order(p) > 0, "p must be positive, but is {}", p);
  check(!maxnorm.isComplex() && maxnorm.toDouble() >= 0,
        "maxnorm must be real and not negative, but is {}", maxnorm);
  check_matrices("the input", self);
  DimVector others;
  for (int64_t each = 0; each < self.dim(); ++each) {
    if (each != wrap_dim(dim, self.dim())) others.push_back(each);
  }
  const Tensor norms =
      rush::linalg_vector_norm(self, p, others, /*keepdim=*/true, compute_dtype(self.dtype()));
  const Tensor factors = (maxnorm / (norms + kMargin)).where(norms > maxnorm, 1);
  return (self * factors).to(self.dtype()).contiguous();
}

}  // namespace rush::composite
