#pragma once

// Small steps that factorisations share with their derivatives.

#include <rushlight/ops/arange.h>
#include <rushlight/ops/cat.h>

namespace rush {

/// A number for each matrix, so that it broadcasts over that.
inline Tensor for_each_matrix(const Tensor& numbers) { return numbers.unsqueeze(-1).unsqueeze(-1); }

/// Cuts columns off, or adds columns of zeros.
inline Tensor with_columns(const Tensor& matrices, int64_t count) {
  if (count <= matrices.size(-1)) return matrices.narrow(-1, 0, count);
  DimVector sizes = matrices.sizes();
  sizes.back() = count - sizes.back();
  return rush::cat({matrices, matrices.new_zeros(sizes)}, -1);
}

/// The determinant of the permutation: each pivot that names another row is a swap.
inline Tensor permutation_sign(const Tensor& pivots) {
  const Tensor own_rows = rush::arange(1, pivots.size(-1) + 1, pivots.options());
  return pivots.ne(own_rows).sum(-1).remainder(2).mul(-2).add(1);
}

}  // namespace rush
