// The public forms of the QR, eigenvalue and singular value decompositions.

#include <algorithm>

#include <rushlight/ops/_linalg_eigh.h>
#include <rushlight/ops/_linalg_eigvals.h>
#include <rushlight/ops/_linalg_svd.h>
#include <rushlight/ops/geqrf.h>
#include <rushlight/ops/linalg_eig.h>
#include <rushlight/ops/linalg_householder_product.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/text.h"
#include "ops/is_recorded.h"
#include "ops/linalg/factor_parts.h"
#include "ops/linalg/matrix_views.h"

namespace rush::composite {
namespace {

using Pair = std::tuple<Tensor, Tensor>;
using Triple = std::tuple<Tensor, Tensor, Tensor>;

}  // namespace

Tensor orgqr(const Tensor& self, const Tensor& tau) {
  return rush::linalg_householder_product(self, tau);
}

Pair linalg_qr(const Tensor& a, std::string_view mode) {
  if (mode != "reduced" && mode != "complete" && mode != "r")
    fail(R"(mode must be "reduced", "complete" or "r", but is {})", rush::quoted(mode));
  const auto [reflectors, tau] = rush::geqrf(in_double_precision(a));
  const int64_t inner = mode == "complete" ? a.size(-2) : tau.size(-1);
  const Tensor q = mode == "r"
                       ? a.new_empty({0})
                       : rush::linalg_householder_product(with_columns(reflectors, inner), tau);
  return {q.to(a.dtype()), column_major(reflectors.narrow(-2, 0, inner).to(a.dtype()).triu())};
}

// Here and below, the derivatives of the values need the vectors.
Tensor linalg_eigvals(const Tensor& self) {
  return is_recorded(self) ? std::get<0>(rush::linalg_eig(self)) : rush::_linalg_eigvals(self);
}

Pair linalg_eigh(const Tensor& self, std::string_view uplo) {
  return rush::_linalg_eigh(self, uplo);
}

Tensor linalg_eigvalsh(const Tensor& self, std::string_view uplo) {
  return std::get<0>(rush::_linalg_eigh(self, uplo, /*compute_v=*/is_recorded(self)));
}

Triple linalg_svd(const Tensor& a, bool full_matrices, std::optional<std::string_view> driver) {
  return rush::_linalg_svd(a, full_matrices, /*compute_uv=*/true, driver);
}

Tensor linalg_svdvals(const Tensor& a, std::optional<std::string_view> driver) {
  return std::get<1>(
      rush::_linalg_svd(a, /*full_matrices=*/false, /*compute_uv=*/is_recorded(a), driver));
}

Triple svd(const Tensor& self, bool some, bool compute_uv) {
  if (compute_uv) {
    const auto [u, values, vh] = rush::_linalg_svd(self, /*full_matrices=*/!some);
    return {u, values, conjugate_transpose(vh)};
  }
  const Tensor values = linalg_svdvals(self, std::nullopt);
  const auto zeros = [&](int64_t order) {
    return self.new_zeros(joined(batch_sizes(self), {order, order}));
  };
  return {zeros(self.size(-2)), values, zeros(self.size(-1)).mT()};
}

// U S V^H = (U V^H) (V S V^H).
Pair linalg_polar(const Tensor& a) {
  check_matrices("A", a);
  check(a.size(-2) >= a.size(-1), "A must have no more columns than rows, but has sizes {}",
        a.sizes());
  const auto [u, values, vh] = rush::_linalg_svd(in_double_precision(a));
  const Tensor stretch = conjugate_transpose(vh).matmul(values.unsqueeze(-1) * vh);
  return {u.matmul(vh).to(a.dtype()),
          ((stretch + conjugate_transpose(stretch)) / 2).to(a.dtype()).contiguous()};
}

}  // namespace rush::composite
