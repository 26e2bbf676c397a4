#include <rushlight/ops/linalg_vector_norm.h>

#include "core/shape.h"
#include "core/visit_dtype.h"

namespace rush::composite {

// As in PyTorch, a `dim` of -1 means the norm of everything.
Tensor norm_except_dim(const Tensor& v, int64_t pow, int64_t dim) {
  if (dim == -1) return linalg_vector_norm(v, pow);
  DimVector others = dim_order_of(MemoryFormat::Contiguous, v.dim());
  if (v.dim() > 0) others.erase(others.begin() + wrap_dim(dim, v.dim()));
  // An empty list of dimensions would mean all of them.
  if (others.empty()) return linalg_vector_norm(v.unsqueeze(0), pow, IntArrayRef{0});
  return linalg_vector_norm(v, pow, others, true);
}

std::tuple<Tensor, Tensor> _weight_norm_interface(const Tensor& v, const Tensor& g, int64_t dim) {
  const Tensor wide = v.to(compute_dtype(v.dtype()));
  const Tensor norm = composite::norm_except_dim(wide, 2, dim);
  return {wide.mul(g.div(norm)).to(promoteTypes(v.dtype(), g.dtype())), norm};
}

Tensor _weight_norm(const Tensor& v, const Tensor& g, int64_t dim) {
  return std::get<0>(composite::_weight_norm_interface(v, g, dim));
}

}  // namespace rush::composite
