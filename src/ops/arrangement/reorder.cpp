// Copies with the elements in other places.

#include <rushlight/ops/cat.h>

#include "core/check.h"
#include "core/shape.h"

namespace rush::composite {
namespace {

Tensor roll_along(const Tensor& self, int64_t shift, int64_t dim) {
  if (self.numel() == 0) return self.clone();
  const int64_t size = self.size(dim);
  const int64_t remainder = shift % size;
  const int64_t cut = remainder > 0 ? size - remainder : -remainder;
  return cat({self.slice(dim, cut, size), self.slice(dim, 0, cut)}, dim);
}

}  // namespace

Tensor fliplr(const Tensor& self) {
  check(self.dim() >= 2, "expected at least 2 dimensions, but got sizes {}", self.sizes());
  return self.flip(1);
}

Tensor flipud(const Tensor& self) {
  check(self.dim() >= 1, "expected a tensor with dimensions, but got a 0-d one");
  return self.flip(0);
}

Tensor rot90(const Tensor& self, int64_t k, IntArrayRef dims) {
  check(dims.size() == 2 && self.dim() >= 2,
        "expected two dimensions to rotate in, but got {} for sizes {}", dims, self.sizes());
  wrap_dims(dims, self.dim());
  const int64_t turns = k & 3;
  if (turns == 0) return self.clone(MemoryFormat::Contiguous);
  if (turns == 2) return self.flip(dims);
  return self.flip(dims[turns == 1 ? 1 : 0]).transpose(dims[0], dims[1]);
}

Tensor roll(const Tensor& self, IntArrayRef shifts, IntArrayRef dims) {
  if (dims.empty() && shifts.size() == 1) {
    return roll_along(self.reshape({-1}), shifts[0], 0).view(self.sizes());
  }
  check(!shifts.empty() && shifts.size() == dims.size(),
        "expected a shift for each dimension, but got shifts {} and dims {}", shifts, dims);
  Tensor rolled = self;
  for (size_t i = 0; i < dims.size(); ++i) rolled = roll_along(rolled, shifts[i], dims[i]);
  return rolled;
}

}  // namespace rush::composite
