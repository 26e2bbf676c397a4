#include "ops/linalg/system_gradients.h"

#include <algorithm>
#include <limits>

#include <rushlight/ops/imag.h>
#include <rushlight/ops/linalg_inv_ex.h>
#include <rushlight/ops/linalg_lu_factor_ex.h>
#include <rushlight/ops/linalg_lu_solve.h>
#include <rushlight/ops/linalg_pinv.h>
#include <rushlight/ops/linalg_solve_triangular.h>
#include <rushlight/ops/lu_unpack.h>
#include <rushlight/tensor_operators.h>

#include "internal_ops/_solve_lu.h"
#include "internal_ops/_solve_triangular.h"
#include "ops/is_recorded.h"
#include "ops/linalg/factor_parts.h"
#include "ops/linalg/matrix_views.h"

namespace rush::gradients {
namespace {

using Pair = std::tuple<Tensor, Tensor>;

// L^-H B, where L has a diagonal of ones.
Tensor under_unit_lower(const Tensor& lower, const Tensor& b) {
  return rush::_solve_triangular(lower.mH(), b, /*upper=*/true, /*unitriangular=*/true);
}

// B U^-H.
Tensor over_upper(const Tensor& b, const Tensor& upper) {
  return rush::linalg_solve_triangular(upper.mH(), b, /*upper=*/false, /*left=*/false);
}

// In A X = B, the gradient of A from that of B.
Tensor of_matrix(const Tensor& b_grad, const Tensor& solution) {
  return -b_grad.matmul(solution.mH());
}

// For A, given that its pseudoinverse P has the gradient `left` `right`^H. That is
// -P^H G P^H + (I - A P) G^H P P^H + P^H P G^H (I - P A), with no product larger than the factors.
Tensor of_pseudoinverted_by_factors(const Tensor& left, const Tensor& right, const Tensor& a,
                                    const Tensor& p) {
  const Tensor pulled = p.mH().matmul(left);
  const Tensor pushed = p.matmul(right);
  return (right - a.matmul(pushed)).matmul(p.matmul(pulled).mH()) - pulled.matmul(pushed.mH()) +
         p.mH().matmul(pushed).matmul((left - a.mH().matmul(pulled)).mH());
}

}  // namespace

// With F = L^-1 P^T dA U^-1, dL is L times F's strict lower triangle, and dU its upper one times U.
// What lies beside or below the square part is a triangular solution.
Tensor of_lu_input(const Tensor& grad, const Tensor& lu, const Tensor& pivots) {
  const auto [permutation, all_lower, all_upper] = rush::lu_unpack(lu, pivots);
  const int64_t order = pivots.size(-1);
  const Tensor lower = all_lower.slice(-2, 0, order);
  const Tensor upper = all_upper.slice(-1, 0, order);
  const bool is_wide = lu.size(-1) > order;
  Tensor lower_grad = grad.slice(-2, 0, order).slice(-1, 0, order);
  Tensor upper_grad = lower_grad;
  Tensor rest;
  if (is_wide) {
    rest = under_unit_lower(lower, grad.slice(-1, order));
    lower_grad = lower_grad - rest.matmul(all_upper.slice(-1, order).mH());
  } else {
    rest = over_upper(grad.slice(-2, order), upper);
    upper_grad = upper_grad - all_lower.slice(-2, order).mH().matmul(rest);
  }
  const Tensor inner =
      lower.mH().matmul(lower_grad).tril(-1) + upper_grad.matmul(upper.mH()).triu();
  const Tensor square = under_unit_lower(lower, over_upper(inner, upper));
  return permutation.matmul(rush::cat({square, rest}, is_wide ? -1 : -2));
}

// L^-1 dL is the lower triangle of L^-1 dA L^-H, with half of its diagonal.
Tensor of_cholesky_input(const Tensor& grad, const Tensor& factor, bool upper) {
  const Tensor u = upper ? factor : factor.mH();
  const Tensor triangle = u.matmul(upper ? grad.mH() : grad).tril();
  const Tensor inner = (triangle + triangle.tril(-1).mH()) / 2;
  return over_upper(rush::linalg_solve_triangular(u, inner, /*upper=*/true), u);
}

Tensor of_cholesky_factor(const Tensor& grad, const Tensor& factor, bool upper) {
  const Tensor both = grad + grad.mH();
  return upper ? factor.matmul(both) : both.matmul(factor);
}

Pair of_triangular_system(const Tensor& grad, const Tensor& a, const Tensor& solution, bool upper,
                          bool unitriangular, std::array<bool, 2> wanted) {
  const Tensor b_grad = rush::_solve_triangular(a.mH(), grad, !upper, unitriangular);
  if (!wanted[0]) return {Tensor(), b_grad};
  const Tensor whole = of_matrix(b_grad, solution);
  const int64_t margin = unitriangular ? 1 : 0;
  return {upper ? whole.triu(margin) : whole.tril(-margin), b_grad};
}

Pair of_lu_system(const Tensor& grad, const LuFactors& factors, const Tensor& solution,
                  bool transposed, std::array<bool, 2> wanted) {
  const Tensor b_grad = rush::_solve_lu(factors.lu.conj(), factors.pivots, grad, !transposed);
  if (!wanted[0]) return {Tensor(), b_grad};
  const auto [permutation, lower, upper] = rush::lu_unpack(factors.lu, factors.pivots);
  const Tensor a_grad = of_matrix(b_grad, solution);
  const Tensor product_grad = permutation.mT().matmul(transposed ? a_grad.mT() : a_grad);
  return {product_grad.matmul(upper.mH()).tril(-1) + lower.mH().matmul(product_grad).triu(),
          b_grad};
}

Pair of_cholesky_system(const Tensor& grad, const Tensor& factor, const Tensor& solution,
                        bool upper, std::array<bool, 2> wanted) {
  const Tensor b_grad = grad.cholesky_solve(factor, upper);
  if (!wanted[1]) return {b_grad, Tensor()};
  return {b_grad, of_cholesky_factor(of_matrix(b_grad, solution), factor, upper)};
}

Pair of_system(const Tensor& grad, const LinearSystem& system, const LuFactors& factors,
               const Tensor& solution, std::array<bool, 2> wanted) {
  // The saved factors have no history, which a higher order needs.
  const Tensor lu =
      is_recorded(system.a) ? std::get<0>(rush::linalg_lu_factor_ex(system.a)) : factors.lu;
  const bool is_vector = is_vector_side(system.a, system.b);
  const auto as_matrices = [&](const Tensor& x) { return is_vector ? x.unsqueeze(-1) : x; };
  const Tensor b_grad =
      rush::linalg_lu_solve(lu, factors.pivots, as_matrices(grad), system.left, /*adjoint=*/true);
  Tensor a_grad;
  if (wanted[0]) {
    a_grad = system.left ? of_matrix(b_grad, as_matrices(solution)) : -solution.mH().matmul(b_grad);
  }
  return {a_grad, is_vector ? b_grad.squeeze(-1) : b_grad};
}

Pair of_least_squares(const Tensor& solution_grad, const Tensor& residuals_grad, const Tensor& a,
                      const Tensor& b, std::optional<double> rcond) {
  const bool is_vector = is_vector_side(a, b);
  const auto as_matrices = [&](const Tensor& x) { return is_vector ? x.unsqueeze(-1) : x; };
  const Tensor sides = as_matrices(b);
  if (rcond.value_or(0) < 0) rcond.reset();
  const Tensor inverse = rush::linalg_pinv(a, std::optional<double>(), rcond);
  const Tensor solution = inverse.matmul(sides);
  const Tensor grad =
      solution_grad.defined() ? as_matrices(solution_grad) : solution.new_zeros(solution.sizes());
  Tensor a_grad = of_pseudoinverted_by_factors(grad, sides, a, inverse);
  Tensor b_grad = inverse.mH().matmul(grad);
  // The residuals are at their minimum, so a change of the solution does not move them.
  if (residuals_grad.defined() && residuals_grad.numel() > 0) {
    const Tensor pull = (sides - a.matmul(solution)) * (2 * residuals_grad.unsqueeze(-2));
    a_grad = a_grad + of_matrix(pull, solution);
    b_grad = b_grad + pull;
  }
  return {a_grad, is_vector ? b_grad.squeeze(-1) : b_grad};
}

Tensor of_inverted(const Tensor& grad, const Tensor& inverse) {
  return of_matrix(inverse.mH().matmul(grad), inverse);
}

Tensor of_pseudoinverted(const Tensor& grad, const Tensor& a, const Tensor& inverse) {
  const Tensor identity = rush::eye(std::min(a.size(-2), a.size(-1)), a.options());
  if (a.size(-2) <= a.size(-1)) return of_pseudoinverted_by_factors(grad, identity, a, inverse);
  return of_pseudoinverted_by_factors(identity, grad.mH(), a, inverse);
}

// The cofactors are det(A) A^-T. They are polynomials in the factors of A, so for a singular matrix
// a pivot of 0 may give way to one that is lost in rounding.
Tensor of_determinant_input(const Tensor& grad, const Tensor& a) {
  if (a.numel() == 0) return a.new_zeros(a.sizes());
  const auto [exact, pivots, info] = rush::linalg_lu_factor_ex(in_double_precision(a));
  const Tensor largest = exact.detach().abs().amax({-2, -1}).unsqueeze(-1);
  const Tensor nudge =
      largest.masked_fill(largest == 0, 1) * std::numeric_limits<double>::epsilon();
  const Tensor lu = exact + (nudge * (diagonals_of(exact) == 0)).diag_embed();
  const Tensor determinant = diagonals_of(lu).prod(-1) * permutation_sign(pivots);
  const Tensor sides = identities_like(lu) * for_each_matrix(grad * determinant.conj());
  return rush::linalg_lu_solve(lu, pivots, sides, /*left=*/true, /*adjoint=*/true);
}

// d log det(A) is tr(A^-1 dA). Its imaginary part turns the sign.
Tensor of_slogdet_input(const Tensor& sign_grad, const Tensor& logarithm_grad, const Tensor& a,
                        const Tensor& sign) {
  Tensor grad = logarithm_grad;
  if (a.is_complex() && sign_grad.defined()) {
    const Tensor turn = rush::imag(sign_grad * sign.conj()) * Complex<double>(0, 1);
    grad = grad.defined() ? grad + turn : turn;
  }
  if (!grad.defined()) return {};
  return for_each_matrix(grad) * std::get<0>(rush::linalg_inv_ex(a)).mH();
}

}  // namespace rush::gradients
