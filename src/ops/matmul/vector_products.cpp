#include <algorithm>

#include <rushlight/ops/conj.h>
#include <rushlight/ops/linalg_cross.h>
#include <rushlight/ops/stack.h>
#include <rushlight/ops/zeros_like.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/type_promotion.h"
#include "ops/linalg/matrices.h"

namespace rush::composite {
namespace {

// `x` times a number of no higher kind than its elements, which is first rounded to their type.
Tensor scaled(const Tensor& x, const char* name, const Scalar& factor) {
  const bool is_bool = x.dtype() == kBool;
  check(factor.isBoolean() ? is_bool : canCast(factor.type(), is_bool ? kLong : x.dtype()),
        "{} is {}, which does not suit {} tensors", name, factor, x.dtype());
  if (is_bool) return x * factor.toBool();
  return factor.equal(1) ? x : x * x.new_full({}, factor);
}

}  // namespace

Tensor dot(const Tensor& self, const Tensor& tensor) {
  check_rank("self", self, 1);
  check_rank("tensor", tensor, 1);
  check(self.numel() == tensor.numel(),
        "both vectors must be equally long, but have {} and {} elements", self.numel(),
        tensor.numel());
  return self.unsqueeze(0).mm(tensor.unsqueeze(1)).squeeze();
}

Tensor vdot(const Tensor& self, const Tensor& other) { return rush::conj(self).dot(other); }

Tensor linalg_vecdot(const Tensor& x, const Tensor& y, int64_t dim) {
  check_inexact(x.dtype());
  check_same_dtype(x, y);
  if (x.dim() == 1 && y.dim() == 1) {
    wrap_dim(dim, 1);
    return vdot(x, y);
  }
  return (rush::conj(x) * y).sum(dim);
}

Tensor outer(const Tensor& self, const Tensor& vec2) {
  check_rank("self", self, 1);
  check_rank("vec2", vec2, 1);
  return self.unsqueeze(1).mul(vec2);
}

Tensor ger(const Tensor& self, const Tensor& vec2) { return self.outer(vec2); }

Tensor addr(const Tensor& self, const Tensor& vec1, const Tensor& vec2, const Scalar& beta,
            const Scalar& alpha) {
  const ScalarType dtype = promoteTypes(self.dtype(), promoted_dtype(vec1, vec2));
  const Tensor product = scaled(vec1.to(dtype), "alpha", alpha).outer(vec2.to(dtype));
  // With a beta of 0 not even a NaN in `self` counts.
  const Tensor addend = beta.equal(0) ? rush::zeros_like(self, dtype) : self.to(dtype);
  return scaled(addend, "beta", beta).expand(product.sizes()) + product;
}

Tensor linalg_cross(const Tensor& self, const Tensor& other, int64_t dim) {
  check(self.dim() == other.dim(),
        "the tensors must have equally many dimensions, but have {} and {}", self.dim(),
        other.dim());
  check(self.size(dim) == 3 && other.size(dim) == 3,
        "dimension {} must have size 3, but the sizes are {} and {}", dim, self.sizes(),
        other.sizes());
  check_same_dtype(self, other);
  const auto component = [&](int64_t i, int64_t j) {
    return self.select(dim, i) * other.select(dim, j) - self.select(dim, j) * other.select(dim, i);
  };
  return rush::stack({component(1, 2), component(2, 0), component(0, 1)}, dim).contiguous();
}

Tensor cross(const Tensor& self, const Tensor& other, std::optional<int64_t> dim) {
  const IntArrayRef sizes = self.sizes();
  const int64_t first_of_three = std::find(sizes.begin(), sizes.end(), 3) - sizes.begin();
  check(dim || first_of_three < self.dim(), "no dimension of sizes {} has size 3", sizes);
  return rush::linalg_cross(self, other, dim.value_or(first_of_three));
}

}  // namespace rush::composite
