#include <rushlight/ops/gelu.h>
#include <rushlight/tensor.h>

#include "core/check.h"
#include "core/shape.h"
#include "internal_ops/_packed_linear.h"
#include "ops/linalg/matrices.h"
#include "ops/matmul/as_rows.h"

namespace rush::composite {
namespace {

IntArrayRef leading_sizes(const Tensor& tensor, int64_t dropped) {
  return tensor.sizes().slice(0, tensor.dim() - dropped);
}

Tensor as_batch(const Tensor& tensor, IntArrayRef batch) {
  const int64_t rows = tensor.size(-2);
  const int64_t columns = tensor.size(-1);
  return tensor.expand(joined(batch, {rows, columns}))
      .reshape({checked_numel(batch), rows, columns});
}

}  // namespace

Tensor addbmm(const Tensor& self, const Tensor& batch1, const Tensor& batch2, const Scalar& beta,
              const Scalar& alpha) {
  check_rank("batch1", batch1, 3);
  check_rank("batch2", batch2, 3);
  check(batch1.size(0) == batch2.size(0) && batch1.size(2) == batch2.size(1),
        "cannot multiply batches of sizes {} and {}", batch1.sizes(), batch2.sizes());
  if (!isReducedFloatingType(self.dtype()) || batch1.size(0) == 0)
    return self.addmm(batch1.transpose(0, 1).flatten(1), batch2.flatten(0, 1), beta, alpha);
  // PyTorch rounds after each product, which shows in the half types.
  Tensor sum = self;
  for (int64_t i = 0; i < batch1.size(0); ++i)
    sum = sum.addmm(batch1[i], batch2[i], i == 0 ? beta : 1, alpha);
  return sum;
}

Tensor mv(const Tensor& self, const Tensor& vec) {
  check_rank("self", self, 2);
  check_rank("vec", vec, 1);
  return self.mm(vec.unsqueeze(1)).squeeze(1);
}

Tensor addmv(const Tensor& self, const Tensor& mat, const Tensor& vec, const Scalar& beta,
             const Scalar& alpha) {
  check_rank("mat", mat, 2);
  check_rank("vec", vec, 1);
  return self.unsqueeze(-1).addmm(mat, vec.unsqueeze(1), beta, alpha).squeeze(1);
}

Tensor matmul(const Tensor& self, const Tensor& other) {
  check(self.dim() > 0 && other.dim() > 0,
        "both factors need a dimension, but their sizes are {} and {}. Multiply by a "
        "single number with mul",
        self.sizes(), other.sizes());
  const int64_t rows = other.size(other.dim() == 1 ? 0 : -2);
  check(self.size(-1) == rows,
        "cannot multiply sizes {} and {}: the first has {} columns and the second {} rows",
        self.sizes(), other.sizes(), self.size(-1), rows);
  if (other.dim() == 1) return matmul(self, other.unsqueeze(1)).squeeze(-1);
  if (self.dim() == 1) return matmul(self.unsqueeze(0), other).squeeze(-2);
  if (self.dim() == 2 && other.dim() == 2) return self.mm(other);
  if (other.dim() == 2) {
    return as_rows(self).mm(other).view(joined(leading_sizes(self, 1), other.size(1)));
  }
  const DimVector batch = broadcast_sizes(leading_sizes(self, 2), leading_sizes(other, 2));
  return as_batch(self, batch)
      .bmm(as_batch(other, batch))
      .view(joined(batch, {self.size(-2), other.size(-1)}));
}

Tensor linalg_matmul(const Tensor& self, const Tensor& other) { return matmul(self, other); }

Tensor _addmm_activation(const Tensor& self, const Tensor& mat1, const Tensor& mat2,
                         const Scalar& beta, const Scalar& alpha, bool use_gelu) {
  const Tensor sum = self.addmm(mat1, mat2, beta, alpha);
  return use_gelu ? rush::gelu(sum) : sum.relu();
}

Tensor linear(const Tensor& input, const Tensor& weight, const Tensor& bias) {
  check(weight.dim() == 1 || weight.dim() == 2,
        "weight must be a matrix or a vector, but has sizes {}", weight.sizes());
  check(input.dim() > 0 && input.size(-1) == weight.size(-1),
        "input must end in the weight's {} features, but has sizes {}", weight.size(-1),
        input.sizes());
  if (!bias.defined()) return matmul(input, weight.t());
  if (weight.dim() == 1 || (input.dim() != 2 && bias.dim() > 1)) {
    Tensor product = matmul(input, weight.t());
    return product.add_(bias);
  }
  if (input.dim() == 2) return bias.addmm(input, weight.t());
  return bias.addmm(as_rows(input), weight.t())
      .view(joined(leading_sizes(input, 1), weight.size(0)));
}

// A kernel declines only arguments whose strides it cannot follow, so these copies satisfy it.
Tensor _packed_linear(const Tensor& input, const Tensor& packed, int64_t out_features,
                      const Tensor& bias, const Tensor& residual, int64_t activation, double alpha,
                      double beta) {
  std::optional<Tensor> row;
  std::optional<Tensor> addend;
  if (residual.defined()) addend = residual;
  if (bias.defined() && bias.dim() <= 1) row = bias.expand({out_features}).contiguous();
  if (bias.defined() && bias.dim() > 1) addend = addend ? addend->add(bias) : bias;
  if (addend) addend = addend->expand(joined(leading_sizes(input, 1), out_features)).contiguous();
  return rush::_packed_linear(input.contiguous(), packed, out_features, row, addend, activation,
                              alpha, beta);
}

}  // namespace rush::composite
