// A complex matrix product is four real ones, on views of the factors' parts.

#include <rushlight/ops/complex.h>
#include <rushlight/ops/imag.h>
#include <rushlight/ops/real.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/visit_dtype.h"
#include "ops/linalg/matrices.h"

namespace rush::composite {
namespace {

struct RealProducts {
  Tensor (Tensor::*multiply)(const Tensor&) const;
  Tensor (Tensor::*add_to)(const Tensor&, const Tensor&, const Scalar&, const Scalar&) const;
};

constexpr RealProducts kSingle{&Tensor::mm, &Tensor::addmm};
constexpr RealProducts kBatched{&Tensor::bmm, &Tensor::baddbmm};

// In the type that `left` is computed in.
Tensor product_of(const Tensor& left, const Tensor& right, const RealProducts& products) {
  check_same_dtype(left, right);
  check(left.is_complex(), "{} factors take no complex argument. Convert them with to()",
        left.dtype());
  const auto parts = [](const Tensor& factor) {
    const Tensor wide = factor.to(compute_dtype(factor.dtype()));
    return std::pair(rush::real(wide), rush::imag(wide));
  };
  const auto [a, b] = parts(left);
  const auto [c, d] = parts(right);
  return rush::complex(((a.*products.multiply)(c).*products.add_to)(b, d, 1, -1),
                       ((a.*products.multiply)(d).*products.add_to)(b, c, 1, 1));
}

Tensor scaled_sum(const Tensor& self, const Tensor& product, const Scalar& beta,
                  const Scalar& alpha) {
  check(broadcasts_to(self.sizes(), product.sizes()),
        "self has sizes {}, which do not broadcast to the product's {}", self.sizes(),
        product.sizes());
  const Tensor scaled = alpha.equal(1) ? product : product * alpha;
  // With a beta of 0 not even a NaN in `self` counts.
  return (beta.equal(0) ? scaled : scaled.add(self, beta)).to(self.dtype());
}

}  // namespace

Tensor mm(const Tensor& self, const Tensor& mat2) {
  return product_of(self, mat2, kSingle).to(self.dtype());
}

Tensor bmm(const Tensor& self, const Tensor& mat2) {
  return product_of(self, mat2, kBatched).to(self.dtype());
}

Tensor addmm(const Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar& beta,
             const Scalar& alpha) {
  check_same_dtype(self, mat1);
  return scaled_sum(self, product_of(mat1, mat2, kSingle), beta, alpha);
}

Tensor baddbmm(const Tensor& self, const Tensor& batch1, const Tensor& batch2, const Scalar& beta,
               const Scalar& alpha) {
  check_same_dtype(self, batch1);
  return scaled_sum(self, product_of(batch1, batch2, kBatched), beta, alpha);
}

}  // namespace rush::composite
