// What follows from the LU factorisation: solutions, inverses and determinants.

#include <algorithm>

#include <rushlight/ops/_linalg_det.h>
#include <rushlight/ops/_linalg_slogdet.h>
#include <rushlight/ops/_linalg_solve_ex.h>
#include <rushlight/ops/arange.h>
#include <rushlight/ops/linalg_inv.h>
#include <rushlight/ops/linalg_inv_ex.h>
#include <rushlight/ops/linalg_lu_factor_ex.h>
#include <rushlight/ops/linalg_lu_solve.h>
#include <rushlight/ops/linalg_slogdet.h>
#include <rushlight/ops/linalg_solve.h>
#include <rushlight/ops/lu_unpack.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "internal_ops/_pivoted_rows.h"
#include "internal_ops/_solve_lu.h"
#include "ops/linalg/factor_parts.h"
#include "ops/linalg/matrix_views.h"

namespace rush::composite {
namespace {

using Pair = std::tuple<Tensor, Tensor>;
using Triple = std::tuple<Tensor, Tensor, Tensor>;
using Quadruple = std::tuple<Tensor, Tensor, Tensor, Tensor>;

Triple factor_square(const Tensor& a, bool check_errors) {
  check_square("A", a);
  return rush::linalg_lu_factor_ex(a, /*pivot=*/true, check_errors);
}

// The transpose has the same determinant, and PyTorch returns its factors if it is column-major.
Triple factor_for_determinant(const Tensor& a) {
  check_square("A", a);
  return rush::linalg_lu_factor_ex(a.is_contiguous() && !a.is_complex() ? a.mT() : a);
}

}  // namespace

Pair linalg_lu_factor(const Tensor& a, bool pivot) {
  const auto [lu, pivots, info] = rush::linalg_lu_factor_ex(a, pivot, /*check_errors=*/true);
  return {lu, pivots};
}

// As in PyTorch, a singular matrix is no error here.
Triple _lu_with_info(const Tensor& self, bool pivot, bool /*check_errors*/) {
  return rush::linalg_lu_factor_ex(self, pivot);
}

Triple lu_unpack(const Tensor& lu, const Tensor& pivots, bool unpack_data, bool unpack_pivots) {
  check_matrices("LU_data", lu);
  const int64_t rows = lu.size(-2);
  const int64_t steps = std::min(rows, lu.size(-1));
  Triple parts{lu.new_empty({0}), lu.new_empty({0}), lu.new_empty({0})};
  auto& [permutation, lower, upper] = parts;
  if (unpack_pivots) {
    check<ValueError>(
        joined(batch_sizes(lu), steps) == pivots.sizes(),
        "LU_data of sizes {} needs {} pivots for each matrix, but LU_pivots has sizes {}",
        lu.sizes(), steps, pivots.sizes());
    const Tensor order = rush::_pivoted_rows(pivots, rows);
    const Tensor row_numbers = rush::arange(rows, order.options()).unsqueeze(-1);
    permutation = (row_numbers == order.unsqueeze(-2)).to(lu.dtype()).contiguous();
  }
  if (unpack_data) {
    lower = lu.narrow(-1, 0, steps).tril().contiguous();
    diagonals_of(lower).fill_(1);
    upper = lu.narrow(-2, 0, steps).triu().contiguous();
  }
  return parts;
}

Triple linalg_lu(const Tensor& a, bool pivot) {
  const auto [lu, pivots, info] = rush::linalg_lu_factor_ex(a, pivot);
  return rush::lu_unpack(lu, pivots);
}

// The factors of conj(A) are the conjugates of A's, and X A = B is A^T X^T = B^T.
Tensor linalg_lu_solve(const Tensor& lu, const Tensor& pivots, const Tensor& b, bool left,
                       bool adjoint) {
  check_system(lu, b, left);
  const Tensor factors = adjoint ? rush::conj(lu) : lu;
  if (left) return rush::_solve_lu(factors, pivots, b, /*transposed=*/adjoint);
  return rush::_solve_lu(factors, pivots, b.mT(), /*transposed=*/!adjoint).mT();
}

Tensor lu_solve(const Tensor& self, const Tensor& lu, const Tensor& pivots) {
  return rush::linalg_lu_solve(lu, pivots, self);
}

Quadruple _linalg_solve_ex(const Tensor& a, const Tensor& b, bool left, bool check_errors) {
  check_square("A", a);
  const bool is_vector = is_vector_side(a, b);
  check(left || !is_vector, "with left=False, B must be matrices, but has sizes {}. Unsqueeze it.",
        b.sizes());
  const Tensor sides = is_vector ? b.unsqueeze(-1) : b;
  check_system(a, sides, left);
  check_same_dtype(a, b);
  const auto [lu, pivots, info] = factor_square(a, check_errors);
  Tensor solution = rush::linalg_lu_solve(lu, pivots, sides, left);
  if (is_vector) solution = solution.squeeze(-1);
  // PyTorch lays out even a batch of vectors by columns.
  if (is_vector && solution.dim() >= 2) solution = column_major(solution);
  return {solution, lu, pivots, info};
}

Pair linalg_solve_ex(const Tensor& a, const Tensor& b, bool left, bool check_errors) {
  const auto [solution, lu, pivots, info] = rush::_linalg_solve_ex(a, b, left, check_errors);
  return {solution, info};
}

Tensor linalg_solve(const Tensor& a, const Tensor& b, bool left) {
  return std::get<0>(rush::_linalg_solve_ex(a, b, left, /*check_errors=*/true));
}

Tensor linalg_tensorsolve(const Tensor& self, const Tensor& other, OptionalIntArrayRef dims) {
  Tensor system = self;
  if (dims.has_value()) {
    DimVector last;
    for (auto place = -static_cast<int64_t>(dims->size()); place < 0; ++place)
      last.push_back(place);
    system = self.movedim(*dims, last);
  }
  check(other.dim() <= system.dim(), "other has sizes {}, with more dimensions than self's {}",
        other.sizes(), system.sizes());
  const IntArrayRef sizes = system.sizes().slice(other.dim());
  const int64_t order = checked_numel(sizes);
  check(order == other.numel() && checked_numel({order, order}) == system.numel(),
        "self of sizes {} must be a square matrix with a row for each element of sizes {}",
        system.sizes(), other.sizes());
  return rush::linalg_solve(system.reshape({order, order}), other.reshape({order})).reshape(sizes);
}

Pair linalg_inv_ex(const Tensor& a, bool check_errors) {
  const auto [lu, pivots, info] = factor_square(a, check_errors);
  return {rush::linalg_lu_solve(lu, pivots, identities_like(a)), info};
}

Tensor linalg_inv(const Tensor& a) {
  return std::get<0>(rush::linalg_inv_ex(a, /*check_errors=*/true));
}

Tensor inverse(const Tensor& self) { return rush::linalg_inv(self); }

Tensor linalg_tensorinv(const Tensor& self, int64_t ind) {
  check(ind > 0 && ind <= self.dim(), "ind must be from 1 to {}, but is {}", self.dim(), ind);
  const IntArrayRef rows = self.sizes().slice(0, ind);
  const IntArrayRef columns = self.sizes().slice(ind);
  const int64_t order = checked_numel(rows);
  check(order == checked_numel(columns),
        "the sizes before and from ind must have equal products, but are {} and {}", rows, columns);
  return rush::linalg_inv(self.reshape({order, order})).reshape(joined(columns, rows));
}

Triple _linalg_det(const Tensor& a) {
  const auto [lu, pivots, info] = factor_for_determinant(a);
  return {diagonals_of(lu).prod(-1) * permutation_sign(pivots), lu, pivots};
}

Tensor linalg_det(const Tensor& a) { return std::get<0>(rush::_linalg_det(a)); }
Tensor det(const Tensor& self) { return std::get<0>(rush::_linalg_det(self)); }

Quadruple _linalg_slogdet(const Tensor& a) {
  const auto [lu, pivots, info] = factor_for_determinant(a);
  const Tensor diagonal = diagonals_of(lu);
  return {diagonal.sgn().prod(-1) * permutation_sign(pivots), diagonal.abs().log().sum(-1), lu,
          pivots};
}

Pair linalg_slogdet(const Tensor& a) {
  const auto [sign, logarithm, lu, pivots] = rush::_linalg_slogdet(a);
  return {sign, logarithm};
}

Pair slogdet(const Tensor& self) { return rush::linalg_slogdet(self); }

// The logarithm of a real sign is 0, NaN or -inf, which is just what a real result needs.
Tensor logdet(const Tensor& self) {
  const auto [sign, logarithm] = rush::linalg_slogdet(self);
  return sign.log() + logarithm;
}

}  // namespace rush::composite
