#include "ops/linalg/decomposition_gradients.h"

#include <rushlight/ops/_assert_async.h>
#include <rushlight/ops/imag.h>
#include <rushlight/ops/linalg_eigh.h>
#include <rushlight/ops/linalg_solve.h>
#include <rushlight/ops/linalg_solve_triangular.h>
#include <rushlight/ops/real.h>
#include <rushlight/ops/where.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "ops/linalg/factor_parts.h"
#include "ops/linalg/matrix_views.h"

namespace rush::gradients {
namespace {

using Pair = std::tuple<Tensor, Tensor>;

Tensor or_zeros(const Tensor& grad, const Tensor& result) {
  return grad.defined() ? grad : result.new_zeros(result.sizes());
}

Tensor as_row(const Tensor& values) { return values.unsqueeze(-2); }
Tensor as_column(const Tensor& values) { return values.unsqueeze(-1); }

Tensor with_diagonal(const Tensor& matrices, const Tensor& diagonal) {
  const Tensor is_diagonal = rush::eye(matrices.size(-1), matrices.options().dtype(kBool));
  return rush::where(is_diagonal, as_column(diagonal), matrices);
}

// Divides element (i, j) by value j less value i. The diagonal stays as it is.
Tensor over_gaps(const Tensor& matrices, const Tensor& values) {
  return matrices / with_diagonal(as_row(values) - as_column(values), values.new_ones({1}));
}

// `turns` has in its imaginary parts the slopes of the loss in the phase of each vector.
void check_phases_do_not_matter(const Tensor& turns) {
  if (!turns.is_complex()) return;
  // Rounding leaves much less than this, in a gradient of ordinary size.
  constexpr double kTolerance = 1e-2;
  const Tensor limit = kTolerance * (1 + rush::real(turns).abs());
  rush::_assert_async(~(rush::imag(turns).abs() > limit).any(),
                      "the loss depends on the phases of complex eigenvectors or singular vectors, "
                      "which are arbitrary. Use a loss that does not, as one of their magnitudes.");
}

void check_has_vectors(const Tensor& vectors) {
  check(vectors.dim() >= 2,
        "the gradient needs the vectors, which were not computed. Ask for them, or call "
        "linalg_eigvalsh or linalg_svdvals.");
}

// For an upper triangle that is square. Q^H dQ is skew-Hermitian, and dR R^-1 is upper triangular
// with a real diagonal, so their sum Q^H dA R^-1 tells both.
Tensor of_tall_qr_input(const Tensor& q_grad, const Tensor& r_grad, const Tensor& q,
                        const Tensor& r) {
  const Tensor mixed = r_grad.matmul(r.mH()) - q.mH().matmul(q_grad);
  const Tensor above = mixed.triu(1);
  const Tensor hermitian = with_diagonal(above + above.mH(), rush::real(diagonals_of(mixed)));
  return rush::linalg_solve_triangular(r.mH(), q_grad + q.matmul(hermitian), /*upper=*/false,
                                       /*left=*/false);
}

// The gradient of the reflectors' whole product Q is `left` `right`^H. Q is I - V T V^H, where
// (I + D N) T = D, for the diagonal D of `tau` and the strict upper triangle N of V^H V.
Pair of_reflectors_by_factors(const Tensor& left, const Tensor& right,
                              const Reflectors& reflectors) {
  const Tensor& tau = reflectors.tau;
  const Tensor stored = reflectors.vectors.narrow(-1, 0, tau.size(-1));
  const Tensor v = stored.tril(-1) + identities_like(stored);
  const Tensor overlaps = v.mH().matmul(v).triu(1);
  const Tensor system = as_column(tau) * overlaps;
  const auto solve = [](const Tensor& a, const Tensor& b, bool upper) {
    return rush::linalg_solve_triangular(a, b, upper, /*left=*/true, /*unitriangular=*/true);
  };
  const Tensor t = solve(system, tau.diag_embed(), /*upper=*/true);

  const Tensor left_v = left.mH().matmul(v);
  const Tensor right_v = right.mH().matmul(v);
  const Tensor d_grad = solve(system.mH(), -left_v.mH().matmul(right_v), /*upper=*/false);
  const Tensor system_grad = -d_grad.matmul(t.mH()).triu(1);
  const Tensor overlaps_grad = as_column(tau).conj() * system_grad;
  const Tensor v_grad = v.matmul(overlaps_grad + overlaps_grad.mH()) -
                        left.matmul(right_v.matmul(t.mH())) - right.matmul(left_v.matmul(t));
  return {with_columns(v_grad.tril(-1), reflectors.vectors.size(-1)),
          diagonals_of(d_grad) + (system_grad * overlaps.conj()).sum(-1)};
}

}  // namespace

Tensor of_qr_input(const Tensor& q_grad, const Tensor& r_grad, const Tensor& q, const Tensor& r,
                   std::string_view mode) {
  check(mode != "r", R"(the gradient needs Q, which mode "r" leaves out. Use "reduced".)");
  const int64_t order = r.size(-2);
  check(order <= r.size(-1),
        R"(the last columns of a complete Q are arbitrary, and have no gradient. Use "reduced".)");
  if (order == r.size(-1)) return of_tall_qr_input(or_zeros(q_grad, q), or_zeros(r_grad, r), q, r);
  // The columns of R past the square are Q^H times those of A.
  const Tensor whole = or_zeros(r_grad, r);
  const Tensor rest = whole.slice(-1, order);
  const Tensor q_total = or_zeros(q_grad, q) + q.matmul(r.slice(-1, order).matmul(rest.mH()));
  const Tensor square =
      of_tall_qr_input(q_total, whole.slice(-1, 0, order), q, r.slice(-1, 0, order));
  return rush::cat({square, q.matmul(rest)}, -1);
}

Pair of_reflectors(const Tensor& grad, const Reflectors& reflectors) {
  return of_reflectors_by_factors(grad, identities_like(grad), reflectors);
}

Pair of_applied_reflectors(const Tensor& grad, const Reflectors& reflectors, const Tensor& other,
                           bool left, bool transpose) {
  Tensor first = left ? grad : other.mH();
  Tensor second = left ? other : grad.mH();
  if (transpose) std::swap(first, second);
  return of_reflectors_by_factors(first, second, reflectors);
}

Tensor of_eig_input(const Tensor& values_grad, const Tensor& vectors_grad, const Tensor& values,
                    const Tensor& vectors) {
  Tensor inner = or_zeros(values_grad, values).diag_embed();
  if (vectors_grad.defined()) {
    const Tensor mixed = vectors.mH().matmul(vectors_grad);
    check_phases_do_not_matter(diagonals_of(mixed));
    // The vectors keep a length of 1, so what would stretch them is taken out.
    const Tensor stretch = vectors.mH().matmul(vectors) * as_row(rush::real(diagonals_of(mixed)));
    inner = with_diagonal(over_gaps(mixed - stretch, values.conj()), diagonals_of(inner));
  }
  return rush::linalg_solve(vectors.mH(), inner.matmul(vectors.mH()));
}

Tensor of_eigh_input(const Tensor& values_grad, const Tensor& vectors_grad, const Tensor& values,
                     const Tensor& vectors) {
  check_has_vectors(vectors);
  const Tensor diagonal = or_zeros(values_grad, values);
  if (!vectors_grad.defined()) return (vectors * as_row(diagonal)).matmul(vectors.mH());
  const Tensor mixed = vectors.mH().matmul(vectors_grad);
  check_phases_do_not_matter(diagonals_of(mixed));
  const Tensor inner = with_diagonal(over_gaps((mixed - mixed.mH()) / 2, values), diagonal);
  return vectors.matmul(inner).matmul(vectors.mH());
}

Tensor of_svd_input(const Svd& grads, const Svd& svd) {
  check_has_vectors(svd.u);
  const Tensor& s = svd.values;
  // Further vectors of full matrices are arbitrary.
  const auto leading = [&](const Tensor& vectors) { return vectors.narrow(-1, 0, s.size(-1)); };
  const Tensor u = leading(svd.u);
  const Tensor v = leading(svd.vh.mH());
  Tensor diagonal = or_zeros(grads.values, s);
  if (!grads.u.defined() && !grads.vh.defined()) return (u * as_row(diagonal)).matmul(v.mH());

  const Tensor u_grad = leading(or_zeros(grads.u, u));
  const Tensor v_grad = leading(or_zeros(grads.vh, v.mH()).mH());
  const Tensor u_mixed = u.mH().matmul(u_grad);
  const Tensor v_mixed = v.mH().matmul(v_grad);
  const Tensor u_skew = u_mixed - u_mixed.mH();
  const Tensor turning = u_skew * as_row(s) + as_column(s) * (v_mixed - v_mixed.mH());
  if (u.is_complex()) {
    check_phases_do_not_matter(diagonals_of(u_mixed) + diagonals_of(v_mixed));
    if (grads.u.defined() && grads.vh.defined())
      diagonal = diagonal + diagonals_of(u_skew) / (2 * s);
  }
  Tensor half = u.matmul(with_diagonal(over_gaps(turning, s.square()), diagonal));
  // On the longer side, the vectors can also leave the space that they span.
  if (grads.u.defined() && u.size(-2) > u.size(-1)) {
    half = half + (u_grad - u.matmul(u_mixed)) / as_row(s);
  }
  Tensor grad = half.matmul(v.mH());
  if (!grads.vh.defined() || v.size(-2) == v.size(-1)) return grad;
  return grad + (u / as_row(s)).matmul((v_grad - v.matmul(v_mixed)).mH());
}

// The exponential of [[X, G], [0, X]] has the derivative at X along G in its upper right block.
Tensor of_exponentiated(const Tensor& grad, const Tensor& a) {
  if (a.numel() == 0) return grad;
  // A large G would cost further squarings, and digits with them.
  const Tensor largest = for_each_matrix(grad.detach().abs().amax({-2, -1})).clamp_min(1);
  const Tensor blocks = rush::cat(
      {rush::cat({a.mH(), grad / largest}, -1), rush::cat({a.new_zeros(a.sizes()), a.mH()}, -1)},
      -2);
  return blocks.matrix_exp().slice(-2, 0, a.size(-1)).slice(-1, a.size(-1)) * largest;
}

// dA = R dR + dR R, which the eigenvectors of R make elementwise.
Tensor of_hermitian_square(const Tensor& grad, const Tensor& root) {
  const auto [values, vectors] = rush::linalg_eigh(root);
  const Tensor inner = vectors.mH().matmul((grad + grad.mH()) / 2).matmul(vectors);
  return vectors.matmul(inner / (as_row(values) + as_column(values))).matmul(vectors.mH());
}

// H is the root of A^H A, and U is A H^-1.
Tensor of_polar_input(const Tensor& u_grad, const Tensor& h_grad, const Tensor& u,
                      const Tensor& h) {
  const auto through_root = [&](const Tensor& grad) {
    return 2 * u.matmul(h.matmul(of_hermitian_square(grad, h)));
  };
  if (!u_grad.defined()) return through_root(or_zeros(h_grad, h));
  const Tensor direct = rush::linalg_solve(h, u_grad, /*left=*/false);
  return direct + through_root(or_zeros(h_grad, h) - u.mH().matmul(direct));
}

}  // namespace rush::gradients
