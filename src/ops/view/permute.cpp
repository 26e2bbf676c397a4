// Views with the dimensions in another order.

#include <algorithm>

#include <rushlight/ops/conj.h>

#include "core/check.h"
#include "core/shape.h"

namespace rush::composite {

Tensor t(const Tensor& self) {
  check(self.dim() <= 2, "expected at most 2 dimensions, but got {}. Use transpose.", self.dim());
  return self.transpose(0, -1);
}

Tensor mT(const Tensor& self) {
  check(self.dim() != 1, "expected a matrix or a batch of them, but got sizes {}", self.sizes());
  return self.dim() == 0 ? self : self.transpose(-2, -1);
}

Tensor mH(const Tensor& self) { return conj(self.mT()); }
Tensor adjoint(const Tensor& self) { return mH(self); }

Tensor matrix_H(const Tensor& self) {
  check(self.dim() == 0 || self.dim() == 2, "expected a matrix, but got sizes {}. Use mH.",
        self.sizes());
  return mH(self);
}

Tensor numpy_T(const Tensor& self) {
  DimVector order = dim_order_of(MemoryFormat::Contiguous, self.dim());
  std::reverse(order.begin(), order.end());
  return self.permute(order);
}

Tensor movedim(const Tensor& self, IntArrayRef source, IntArrayRef destination) {
  check(source.size() == destination.size(), "source {} and destination {} differ in length",
        source, destination);
  const DimVector from = wrap_dims(source, self.dim());
  const DimVector to = wrap_dims(destination, self.dim());
  if (self.dim() == 0) return self.alias();
  constexpr int64_t kVacant = -1;
  DimVector order(self.dim(), kVacant);
  for (size_t i = 0; i < from.size(); ++i) order[to[i]] = from[i];
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    if (std::ranges::count(from, dim) == 0) *std::ranges::find(order, kVacant) = dim;
  }
  return self.permute(order);
}

Tensor movedim(const Tensor& self, int64_t source, int64_t destination) {
  return self.movedim(IntArrayRef(source), IntArrayRef(destination));
}

Tensor moveaxis(const Tensor& self, IntArrayRef source, IntArrayRef destination) {
  return self.movedim(source, destination);
}
Tensor moveaxis(const Tensor& self, int64_t source, int64_t destination) {
  return self.movedim(source, destination);
}
Tensor swapaxes(const Tensor& self, int64_t axis0, int64_t axis1) {
  return self.transpose(axis0, axis1);
}
Tensor swapdims(const Tensor& self, int64_t dim0, int64_t dim1) {
  return self.transpose(dim0, dim1);
}

}  // namespace rush::composite
