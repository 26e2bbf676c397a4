#include <rushlight/ops/_cdist_forward.h>
#include <rushlight/ops/_euclidean_dist.h>
#include <rushlight/ops/_pdist_forward.h>
#include <rushlight/ops/cat.h>
#include <rushlight/ops/linalg_vector_norm.h>
#include <rushlight/tensor_operators.h>

#include "core/type_promotion.h"
#include "core/visit_dtype.h"
#include "internal_ops/_distances.h"
#include "ops/distance/arguments.h"

namespace rush::composite {
namespace {

// cdist's `compute_mode`. A product is faster, but loses digits between close points.
enum class ProductUse { ForManyRows, Always, Never };
// The number of rows above which PyTorch documents that it uses a product.
constexpr int64_t kFewRows = 25;

Tensor in_batch(const Tensor& matrices, IntArrayRef batch) {
  return matrices.expand(joined(batch, {matrices.size(-2), matrices.size(-1)}));
}

}  // namespace

Tensor dist(const Tensor& self, const Tensor& other, const Scalar& p) {
  return rush::linalg_vector_norm(self - other, p);
}

Tensor pairwise_distance(const Tensor& x1, const Tensor& x2, double p, double eps, bool keepdim) {
  return rush::linalg_vector_norm(x1 - x2 + eps, p, -1, keepdim);
}

Tensor cosine_similarity(const Tensor& x1, const Tensor& x2, int64_t dim, double eps) {
  const ScalarType dtype = promoted_dtype(x1, x2);
  check(isFloatingType(dtype), "expected floating-point vectors, but got {}. Convert one with to()",
        dtype);
  check(eps >= 0, "eps must not be negative, but is {}", eps);
  const DimVector sizes = broadcast_sizes(x1.sizes(), x2.sizes());
  dim = wrap_dim(dim, static_cast<int64_t>(sizes.size()));
  // Only `dim` is expanded, so a vector that meets many others is still measured once.
  const auto unit = [&](const Tensor& x) {
    DimVector own = joined(DimVector(sizes.size() - x.dim(), 1), x.sizes());
    if (!own.empty()) own[dim] = sizes[dim];
    const Tensor vectors = x.to(dtype).expand(own);
    return vectors / rush::linalg_vector_norm(vectors, 2, dim, /*keepdim=*/true).clamp_min(eps);
  };
  return (unit(x1) * unit(x2)).sum(dim);
}

Tensor cdist(const Tensor& x1, const Tensor& x2, double p, std::optional<int64_t> compute_mode) {
  return rush::_cdist_forward(x1, x2, p, compute_mode);
}

Tensor _cdist_forward(const Tensor& x1, const Tensor& x2, double p,
                      std::optional<int64_t> compute_mode) {
  check_points(x1, x2, p);
  const int64_t mode = compute_mode.value_or(0);
  check(mode >= 0 && mode <= 2, "compute_mode must be 0, 1 or 2, but is {}", mode);
  const auto use = static_cast<ProductUse>(mode);
  const bool has_many_rows = x1.size(-2) > kFewRows || x2.size(-2) > kFewRows;
  if (p == 2 && (use == ProductUse::Always || (use == ProductUse::ForManyRows && has_many_rows)))
    return rush::_euclidean_dist(x1, x2);
  const DimVector batch = broadcast_sizes(batch_sizes(x1), batch_sizes(x2));
  return rush::_distances(in_batch(x1, batch), in_batch(x2, batch), p);
}

// |a - b|^2 = (-2a, |a|^2, 1) . (b, 1, |b|^2), so one product gives all squares.
Tensor _euclidean_dist(const Tensor& x1, const Tensor& x2) {
  check_points(x1, x2, 2);
  const Tensor a = x1.to(compute_dtype(x1.dtype()));
  const Tensor b = x2.to(a.dtype());
  const Tensor a_squared = a.square().sum(-1, /*keepdim=*/true);
  const Tensor b_squared = b.square().sum(-1, /*keepdim=*/true);
  const Tensor left = rush::cat({a * -2, a_squared, a.new_ones(a_squared.sizes())}, -1);
  const Tensor right = rush::cat({b, b.new_ones(b_squared.sizes()), b_squared}, -1);
  return left.matmul(right.mT()).clamp_min(0).sqrt().to(x1.dtype());
}

Tensor pdist(const Tensor& self, double p) { return rush::_pdist_forward(self, p); }

}  // namespace rush::composite
