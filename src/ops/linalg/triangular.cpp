// Triangular systems, and the factorisations of symmetric matrices into them.

#include <rushlight/ops/_linalg_check_errors.h>
#include <rushlight/ops/cholesky_solve.h>
#include <rushlight/ops/linalg_cholesky_ex.h>
#include <rushlight/ops/linalg_ldl_factor_ex.h>
#include <rushlight/tensor_operators.h>

#include "internal_ops/_solve_triangular.h"
#include "ops/linalg/matrix_views.h"

namespace rush::composite {
namespace {

void check_invertible(const Tensor& triangles) {
  if (triangles.numel() == 0) return;
  const auto [has_zero, place] = (diagonals_of(triangles) == 0).max(-1);
  rush::_linalg_check_errors(((place + 1) * has_zero).to(kInt), "inverse", triangles.dim() == 2);
}

}  // namespace

Tensor linalg_solve_triangular(const Tensor& self, const Tensor& b, bool upper, bool left,
                               bool unitriangular) {
  check_system(self, b, left);
  const Tensor sides = canCast(b.dtype(), self.dtype()) ? b.to(self.dtype()) : b;
  if (left) return rush::_solve_triangular(self, sides, upper, unitriangular);
  return column_major(rush::_solve_triangular(self.mT(), sides.mT(), !upper, unitriangular).mT());
}

std::tuple<Tensor, Tensor> triangular_solve(const Tensor& self, const Tensor& a, bool upper,
                                            bool transpose, bool unitriangular) {
  check_system(a, self);
  const Tensor solution =
      rush::_solve_triangular(transpose ? a.mT() : a, self, upper != transpose, unitriangular);
  const Tensor expanded = a.expand(joined(batch_sizes(solution), {a.size(-1), a.size(-1)}));
  return {solution, expanded.mT().clone(MemoryFormat::Contiguous).mT()};
}

Tensor linalg_cholesky(const Tensor& self, bool upper) {
  return std::get<0>(rush::linalg_cholesky_ex(self, upper, /*check_errors=*/true));
}

Tensor cholesky_solve(const Tensor& self, const Tensor& factor, bool upper) {
  check_system(factor, self);
  const Tensor adjoint = conjugate_transpose(factor);
  const Tensor halfway = rush::_solve_triangular(upper ? adjoint : factor, self, /*upper=*/false,
                                                 /*unitriangular=*/false);
  return rush::_solve_triangular(upper ? factor : adjoint, halfway, /*upper=*/true,
                                 /*unitriangular=*/false);
}

Tensor cholesky_inverse(const Tensor& self, bool upper) {
  check_square("the input", self);
  check_invertible(self);
  const Tensor inverse = rush::cholesky_solve(identities_like(self), self, upper);
  // Rounding leaves it not quite Hermitian.
  return column_major((inverse + conjugate_transpose(inverse)) / 2);
}

std::tuple<Tensor, Tensor> linalg_ldl_factor(const Tensor& self, bool hermitian) {
  const auto [ld, pivots, info] =
      rush::linalg_ldl_factor_ex(self, hermitian, /*check_errors=*/true);
  return {ld, pivots};
}

}  // namespace rush::composite
