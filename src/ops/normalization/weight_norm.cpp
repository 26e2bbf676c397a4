#include <rushlight/ops/_weight_norm_interface.h>
#include <rushlight/ops/linalg_vector_norm.h>
#include <rushlight/tensor_operators.h>

#include "core/shape.h"
#include "core/visit_dtype.h"

namespace rush::composite {
namespace {

// Those of a tensor that has an element for each slice, and broadcasts to `v`.
DimVector slice_sizes(const Tensor& v, int64_t dim) {
  if (dim == -1 || v.dim() == 0) return {};
  DimVector sizes(v.dim(), 1);
  sizes[wrap_dim(dim, v.dim())] = v.size(dim);
  return sizes;
}

Tensor widened(const Tensor& tensor) { return tensor.to(compute_dtype(tensor.dtype())); }

Tensor rescaled(const Tensor& v, const Tensor& g, const Tensor& norms) {
  return (widened(v) * (g / norms)).to(promoteTypes(v.dtype(), g.dtype()));
}

}  // namespace

Tensor norm_except_dim(const Tensor& v, int64_t pow, int64_t dim) {
  if (dim == -1) return linalg_vector_norm(v, pow);
  DimVector others = dim_order_of(MemoryFormat::Contiguous, v.dim());
  if (v.dim() > 0) others.erase(others.begin() + wrap_dim(dim, v.dim()));
  // An empty list of dimensions would mean all of them.
  if (others.empty()) return linalg_vector_norm(v.unsqueeze(0), pow, IntArrayRef{0});
  return linalg_vector_norm(v, pow, others, true);
}

std::tuple<Tensor, Tensor> _weight_norm_interface(const Tensor& v, const Tensor& g, int64_t dim) {
  const Tensor norms = composite::norm_except_dim(widened(v), 2, dim);
  return {rescaled(v, g.reshape(norms.sizes()), norms).contiguous(), norms.reshape(g.sizes())};
}

// Unlike `_weight_norm_interface`, it lets `g` broadcast in any way.
Tensor _weight_norm(const Tensor& v, const Tensor& g, int64_t dim) {
  if (v.is_floating_point() && g.is_floating_point() && slice_sizes(v, dim) == g.sizes()) {
    return std::get<0>(rush::_weight_norm_interface(v, g, dim));
  }
  return rescaled(v, g, composite::norm_except_dim(widened(v), 2, dim));
}

// It finds the norms anew, since the second derivative needs their dependence on `v`.
std::tuple<Tensor, Tensor> _weight_norm_interface_backward(const Tensor& grad_w,
                                                           const Tensor& saved_v,
                                                           const Tensor& saved_g,
                                                           const Tensor& /*saved_norms*/,
                                                           int64_t dim) {
  const Tensor v = widened(saved_v);
  const Tensor norms = composite::norm_except_dim(v, 2, dim);
  const Tensor direction = v / norms;
  const Tensor along = (grad_w * direction.conj()).sum_to_size(norms.sizes());
  const Tensor g = widened(saved_g).reshape(norms.sizes()).conj();
  // A change of `v` alters its norm only through the real part.
  const Tensor radial = g * along;
  const Tensor of_v = (g * grad_w - direction * (radial + radial.conj()) / 2) / norms;
  const Tensor of_g = along.reshape(saved_g.sizes());
  if (grad_w.is_complex()) return {of_v, of_g};
  return {of_v.to(saved_v.dtype()).contiguous(), of_g.to(saved_g.dtype())};
}

}  // namespace rush::composite
