// Powers and roots of matrices, and matrices of powers.

#include <algorithm>

#include <rushlight/ops/cat.h>
#include <rushlight/ops/linalg_eigh.h>
#include <rushlight/ops/linalg_inv.h>
#include <rushlight/ops/linalg_matrix_exp.h>
#include <rushlight/ops/linalg_matrix_power.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "ops/linalg/matrix_views.h"

namespace rush::composite {
namespace {

// The powers 0 to `count` - 1 of each element, along a new last dimension.
Tensor powers_of(const Tensor& x, int64_t count) {
  const Tensor base = x.to(promoteTypes(x.dtype(), kLong)).unsqueeze(-1);
  const int64_t ones = std::min<int64_t>(count, 1);
  const Tensor factors = rush::cat(
      {base.new_ones(joined(x.sizes(), ones)), base.expand(joined(x.sizes(), count - ones))}, -1);
  return factors.cumprod(-1);
}

}  // namespace

Tensor matrix_exp(const Tensor& self) { return rush::linalg_matrix_exp(self); }

Tensor linalg_matrix_power(const Tensor& self, int64_t n) {
  check_square("the input", self);
  // Writing over a clone keeps the result in the graph, with a gradient of zero.
  if (n == 0) return self.clone(MemoryFormat::Contiguous).copy_(identities_like(self));
  if (n == 1) return self.clone(MemoryFormat::Contiguous);
  Tensor square = n < 0 ? rush::linalg_inv(self) : self;
  Tensor product;
  const auto bits = static_cast<uint64_t>(n);
  for (uint64_t rest = n < 0 ? 0 - bits : bits; rest != 0; rest >>= 1) {
    if ((rest & 1) != 0) product = product.defined() ? product.matmul(square) : square;
    if (rest > 1) square = square.matmul(square);
  }
  return product;
}

Tensor matrix_power(const Tensor& self, int64_t n) { return rush::linalg_matrix_power(self, n); }

Tensor linalg_matrix_sqrth(const Tensor& self) {
  const auto [values, vectors] = rush::linalg_eigh(in_double_precision(self));
  // Rounding may leave the zeros of a semidefinite matrix a little below zero.
  const Tensor roots = values.clamp_min(0).sqrt();
  const Tensor root = (vectors * roots.unsqueeze(-2)).matmul(conjugate_transpose(vectors));
  return ((root + conjugate_transpose(root)) / 2).to(self.dtype()).contiguous();
}

Tensor linalg_diagonal(const Tensor& a, int64_t offset, int64_t dim1, int64_t dim2) {
  return a.diagonal(offset, dim1, dim2);
}

Tensor linalg_vander(const Tensor& x, std::optional<int64_t> n) {
  check(x.dtype() != kBool && !isReducedFloatingType(x.dtype()),
        "x must hold integers, or floats of 32 bits or more, but is {}. Convert it with to()",
        x.dtype());
  const Tensor points = x.dim() == 0 ? x.unsqueeze(0) : x;
  const int64_t count = n.value_or(points.size(-1));
  check(count > 1, "N must be at least 2, but is {}", count);
  return powers_of(points, count);
}

Tensor vander(const Tensor& x, std::optional<int64_t> n, bool increasing) {
  check_rank("x", x, 1);
  const int64_t count = n.value_or(x.size(0));
  check(count >= 0, "N must not be negative, but is {}", count);
  return increasing ? powers_of(x, count) : powers_of(x, count).flip(-1);
}

}  // namespace rush::composite
