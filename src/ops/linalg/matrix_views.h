#pragma once

// Small steps that the composites on matrices share.

#include <rushlight/ops/conj.h>
#include <rushlight/ops/eye.h>

#include "ops/linalg/matrices.h"

namespace rush {

inline Tensor conjugate_transpose(const Tensor& matrices) { return rush::conj(matrices.mT()); }

inline Tensor diagonals_of(const Tensor& matrices) { return matrices.diagonal(0, -2, -1); }

inline Tensor column_major(const Tensor& matrices) { return matrices.mT().contiguous().mT(); }

/// One identity matrix, expanded to the sizes of `matrices`.
inline Tensor identities_like(const Tensor& matrices) {
  return rush::eye(matrices.size(-2), matrices.size(-1), matrices.options())
      .expand(matrices.sizes());
}

/// LAPACK works in double precision anyway, so what is built on it need round only at the end.
inline Tensor in_double_precision(const Tensor& matrices) {
  check_factorable(matrices.dtype());
  return matrices.to(matrices.is_complex() ? kComplexDouble : kDouble);
}

}  // namespace rush
