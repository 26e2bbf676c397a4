// What treats small singular values as zeros: rank, pseudoinverse and least squares.

#include <algorithm>
#include <limits>

#include <rushlight/ops/_linalg_svd.h>
#include <rushlight/ops/linalg_eigh.h>
#include <rushlight/ops/linalg_eigvalsh.h>
#include <rushlight/ops/linalg_matrix_rank.h>
#include <rushlight/ops/linalg_pinv.h>
#include <rushlight/ops/linalg_svdvals.h>
#include <rushlight/ops/scalar_tensor.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/text.h"
#include "ops/linalg/matrix_views.h"

namespace rush::composite {
namespace {

double epsilon_of(const Tensor& matrices) {
  return toRealValueType(matrices.dtype()) == kDouble ? std::numeric_limits<double>::epsilon()
                                                      : std::numeric_limits<float>::epsilon();
}

// What rounding the elements may do to a singular value, as a share of the largest.
double rounding_noise(const Tensor& matrices) {
  return epsilon_of(matrices) * static_cast<double>(std::max(matrices.size(-2), matrices.size(-1)));
}

Tensor as_tensor(std::optional<double> tolerance, const Tensor& matrices) {
  return tolerance ? rush::scalar_tensor(*tolerance, matrices.options().dtype(kDouble)) : Tensor();
}

// Either may be undefined. With neither, rounding noise is cut off.
struct Tolerances {
  Tensor absolute;
  Tensor relative;
};

// Which of the singular values or eigenvalues of `matrices` count.
Tensor is_significant(const Tensor& values, const Tensor& matrices, const Tolerances& tolerances) {
  const auto for_each_value = [&](const Tensor& tolerance, double otherwise) {
    if (!tolerance.defined()) return as_tensor(otherwise, matrices);
    check(!tolerance.is_complex(), "a tolerance must be real, but is {}", tolerance.dtype());
    return tolerance.to(kDouble).unsqueeze(-1);
  };
  const Tensor absolute = for_each_value(tolerances.absolute, 0);
  Tensor relative = for_each_value(tolerances.relative, rounding_noise(matrices));
  if (!tolerances.relative.defined()) relative = relative * (absolute <= 0);
  const Tensor sizes = values.abs();
  const Tensor largest = sizes.size(-1) == 0 ? sizes : sizes.amax(-1, /*keepdim=*/true);
  return sizes > absolute.maximum(relative * largest);
}

Tensor reciprocals_where(const Tensor& is_kept, const Tensor& values) {
  return values.reciprocal().where(is_kept, 0);
}

Tensor pseudoinverse(const Tensor& self, const Tolerances& tolerances, bool hermitian) {
  const auto invert = [&](const Tensor& u, const Tensor& values, const Tensor& v) {
    const Tensor scales = reciprocals_where(is_significant(values, self, tolerances), values);
    return (v * scales.unsqueeze(-2)).matmul(conjugate_transpose(u)).to(self.dtype());
  };
  if (hermitian) {
    const auto [values, vectors] = rush::linalg_eigh(in_double_precision(self));
    return invert(vectors, values, vectors);
  }
  const auto [u, values, vh] = rush::_linalg_svd(in_double_precision(self));
  return invert(u, values, conjugate_transpose(vh));
}

Tensor rank_of(const Tensor& self, const Tolerances& tolerances, bool hermitian) {
  const Tensor values = hermitian ? rush::linalg_eigvalsh(self) : rush::linalg_svdvals(self);
  return is_significant(values, self, tolerances).sum(-1);
}

// LAPACK's drivers agree on the solution, and differ in what else they tell.
struct Driver {
  bool finds_rank;
  bool gives_residuals;
  bool gives_singular_values;
};

Driver driver_named(std::string_view name) {
  std::string lower(name);
  for (char& letter : lower) letter = letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  if (lower == "gels") return {.gives_residuals = true};
  if (lower == "gelsy") return {.finds_rank = true};
  if (lower == "gelsd" || lower == "gelss") return {true, true, true};
  fail(R"(driver must be "gels", "gelsy", "gelsd" or "gelss", but is {})", rush::quoted(name));
}

}  // namespace

Tensor linalg_pinv(const Tensor& self, const Tensor& atol, const Tensor& rtol, bool hermitian) {
  return pseudoinverse(self, {atol, rtol}, hermitian);
}

Tensor linalg_pinv(const Tensor& self, std::optional<double> atol, std::optional<double> rtol,
                   bool hermitian) {
  return pseudoinverse(self, {as_tensor(atol, self), as_tensor(rtol, self)}, hermitian);
}

Tensor linalg_pinv(const Tensor& self, const Tensor& rcond, bool hermitian) {
  return pseudoinverse(self, {.relative = rcond}, hermitian);
}

Tensor linalg_pinv(const Tensor& self, double rcond, bool hermitian) {
  return pseudoinverse(self, {.relative = as_tensor(rcond, self)}, hermitian);
}

Tensor pinverse(const Tensor& self, double rcond) { return rush::linalg_pinv(self, rcond); }

Tensor linalg_matrix_rank(const Tensor& self, const Tensor& atol, const Tensor& rtol,
                          bool hermitian) {
  return rank_of(self, {atol, rtol}, hermitian);
}

Tensor linalg_matrix_rank(const Tensor& self, std::optional<double> atol,
                          std::optional<double> rtol, bool hermitian) {
  return rank_of(self, {as_tensor(atol, self), as_tensor(rtol, self)}, hermitian);
}

Tensor linalg_matrix_rank(const Tensor& self, const Tensor& tol, bool hermitian) {
  return rank_of(self, {tol, as_tensor(0, self)}, hermitian);
}

Tensor linalg_matrix_rank(const Tensor& self, double tol, bool hermitian) {
  return rush::linalg_matrix_rank(self, as_tensor(tol, self), hermitian);
}

std::tuple<Tensor, Tensor, Tensor, Tensor> linalg_lstsq(const Tensor& self, const Tensor& b,
                                                        std::optional<double> rcond,
                                                        std::optional<std::string_view> name) {
  check_matrices("the input", self);
  check_same_dtype(self, b);
  const Driver driver = driver_named(name.value_or("gelsy"));
  const bool is_vector = is_vector_side(self, b);
  const Tensor sides = in_double_precision(is_vector ? b.unsqueeze(-1) : b);
  check(sides.dim() == self.dim() && sides.size(-2) == self.size(-2),
        "b must be a vector or a matrix of {} rows for each matrix of sizes {}, but has sizes {}",
        self.size(-2), self.sizes(), b.sizes());

  double cutoff = rcond.value_or(rounding_noise(self));
  if (cutoff < 0) cutoff = epsilon_of(self);
  const auto [u, values, vh] = rush::_linalg_svd(in_double_precision(self));
  const Tensor is_kept =
      is_significant(values, self, {.relative = as_tensor(driver.finds_rank ? cutoff : 0, self)});
  const Tensor coordinates = conjugate_transpose(u).matmul(sides);
  const Tensor scaled = reciprocals_where(is_kept, values).unsqueeze(-1) * coordinates;
  const Tensor solution = column_major(conjugate_transpose(vh).matmul(scaled).to(self.dtype()));
  const Tensor rank = is_kept.sum(-1);

  const ScalarType real = toRealValueType(self.dtype());
  const auto none = [&](ScalarType dtype) {
    return self.new_empty({0}, self.options().dtype(dtype));
  };
  // Only here does the size of a result depend on data.
  const bool has_residuals = driver.gives_residuals && self.size(-2) > self.size(-1) &&
                             (!driver.finds_rank || is_kept.all().item<bool>());
  return {
      is_vector ? solution.squeeze(-1) : solution,
      has_residuals ? (sides - u.matmul(coordinates)).abs().square().sum(-2).to(real) : none(real),
      driver.finds_rank ? rank : none(kLong),
      driver.gives_singular_values ? values.to(real) : none(real)};
}

}  // namespace rush::composite
