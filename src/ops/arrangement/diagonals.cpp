// Diagonals of matrices.

#include <algorithm>
#include <limits>

#include <rushlight/tensor.h>

#include "core/check.h"
#include "core/shape.h"

namespace rush::composite {

Tensor diag_embed(const Tensor& self, int64_t offset, int64_t dim1, int64_t dim2) {
  const int64_t room = std::numeric_limits<int64_t>::max() - self.size(-1);
  check(offset >= -room && offset <= room, "the offset {} is too large", offset);
  const int64_t side = self.size(-1) + std::abs(offset);
  const DimVector dims = wrap_dims({dim1, dim2}, self.dim() + 1);
  DimVector sizes(self.sizes().slice(0, self.dim() - 1));
  sizes.insert(sizes.begin() + std::min(dims[0], dims[1]), side);
  sizes.insert(sizes.begin() + std::max(dims[0], dims[1]), side);
  Tensor matrices = self.new_zeros(sizes);
  matrices.diagonal(offset, dim1, dim2).copy_(self);
  return matrices;
}

Tensor diag(const Tensor& self, int64_t diagonal) {
  check(self.dim() == 1 || self.dim() == 2, "expected a vector or a matrix, but got sizes {}",
        self.sizes());
  return self.dim() == 1 ? self.diag_embed(diagonal) : self.diagonal(diagonal).clone();
}

Tensor diagflat(const Tensor& self, int64_t offset) {
  return self.reshape({-1}).diag_embed(offset);
}

Tensor trace(const Tensor& self) {
  check(self.dim() == 2, "expected a matrix, but got sizes {}", self.sizes());
  return self.diagonal().sum();
}

}  // namespace rush::composite
