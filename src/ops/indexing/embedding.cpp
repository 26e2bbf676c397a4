// Tables whose rows are looked up by index.

#include <rushlight/ops/linalg_vector_norm.h>
#include <rushlight/tensor_operators.h>

#include "core/visit_dtype.h"
#include "internal_ops/_index.h"
#include "ops/indexing/index_checks.h"

namespace rush::composite {
namespace {

// Keeps a rescaled row just inside the limit, as in PyTorch.
constexpr double kNormMargin = 1e-7;

void check_lookup(const Tensor& weight, const Tensor& indices) {
  check(weight.dim() == 2, "expected a 2-d weight, but got sizes {}", weight.sizes());
  check_index_dtype(indices);
}

}  // namespace

// The last three arguments matter only to gradients.
Tensor embedding(const Tensor& weight, const Tensor& indices, int64_t /*padding_idx*/,
                 bool /*scale_grad_by_freq*/, bool /*sparse*/) {
  check_lookup(weight, indices);
  return _index(weight, 0, indices, 0, /*from_end=*/false);
}

// A row that is named twice is written twice, with the same values.
void embedding_renorm_(const Tensor& self, const Tensor& indices, double max_norm,
                       double norm_type) {
  check_lookup(self, indices);
  const Tensor rows = self.index(TensorList(indices));
  // A Vulkan device may lack float64.
  const ScalarType precise = rows.is_vulkan() ? promoteTypes(rows.dtype(), kFloat) : kDouble;
  const Tensor norms = linalg_vector_norm(rows, norm_type, -1, /*keepdim=*/true).to(precise);
  const Tensor scales = (max_norm / (norms + kNormMargin)).where(norms > max_norm, 1);
  self.index_put_(TensorList(indices),
                  (rows * scales.to(compute_dtype(self.dtype()))).to(self.dtype()));
}

Tensor embedding_renorm(const Tensor& self, const Tensor& indices, double max_norm,
                        double norm_type) {
  Tensor result = self.clone();
  embedding_renorm_(result, indices, max_norm, norm_type);
  return result;
}

Tensor embedding_dense_backward(const Tensor& grad_output, const Tensor& indices,
                                int64_t num_weights, int64_t padding_idx, bool scale_grad_by_freq) {
  const Tensor ids = indices.reshape({-1});
  Tensor rows = grad_output.reshape({ids.numel(), grad_output.size(-1)});
  if (scale_grad_by_freq) {
    const Tensor counts =
        ids.new_zeros({num_weights}).index_add_(0, ids, ids.new_ones(ids.sizes()));
    rows = rows / counts.index_select(0, ids).unsqueeze(1);
  }
  Tensor gradient = rows.new_zeros({num_weights, rows.size(1)}).index_add_(0, ids, rows);
  if (padding_idx >= 0 && padding_idx < num_weights) gradient[padding_idx].zero_();
  return gradient;
}

}  // namespace rush::composite
