#include <rushlight/ops/linalg_vector_norm.h>

#include "core/shape.h"
#include "core/visit_dtype.h"

namespace rush::composite {

// The norm is over all dimensions but `dim`. As in PyTorch, -1 means over all of them.
Tensor _weight_norm(const Tensor& v, const Tensor& g, int64_t dim) {
  DimVector others = dim_order_of(MemoryFormat::Contiguous, v.dim());
  if (dim != -1 && v.dim() > 0) others.erase(others.begin() + wrap_dim(dim, v.dim()));
  const Tensor wide = v.to(compute_dtype(v.dtype()));
  // An empty list of dimensions would mean all of them.
  const Tensor norm = others.empty() ? wide.abs() : linalg_vector_norm(wide, 2, others, true);
  return wide.mul(g.div(norm)).to(promoteTypes(v.dtype(), g.dtype()));
}

}  // namespace rush::composite
