#include "ops/matmul/product_gradients.h"

#include "core/check.h"
#include "ops/matmul/as_rows.h"

namespace rush::gradients {
namespace {

Tensor product(const Tensor& left, const Tensor& right) {
  return left.dim() == 2 ? left.mm(right) : left.bmm(right);
}

}  // namespace

Tensor times_conjugate(const Tensor& grad, const Scalar& factor) {
  return factor.equal(1) ? grad : grad.mul(factor.conj());
}

Tensor product_like(const Tensor& model, const Tensor& left, const Tensor& right,
                    const Scalar& factor) {
  const bool by_columns = model.stride(-2) == 1 && model.stride(-1) > 1;
  return times_conjugate(by_columns ? product(right.mT(), left.mT()).mT() : product(left, right),
                         factor);
}

Tensor linear_input(const Tensor& grad, const Tensor& weight) {
  return weight.dim() == 1 ? grad.unsqueeze(-1).mul(weight.conj()) : grad.matmul(weight.conj());
}

Tensor linear_weight(const Tensor& grad, const Tensor& input, const Tensor& weight) {
  const Tensor rows = as_rows(input).conj();
  if (weight.dim() == 1) return grad.flatten().matmul(rows);
  return product_like(weight, as_rows(grad).t(), rows);
}

Tensor through_packed_weight() {
  fail<NotImplementedError>("a packed weight passes no gradient. Use linear on the plain weight");
}

}  // namespace rush::gradients
