// Finding, reading and writing the elements that a mask picks.

#include "ops/indexing/operands.h"

namespace rush::composite {

Tensor argwhere(const Tensor& self) { return self.nonzero(); }

std::vector<Tensor> nonzero_numpy(const Tensor& self) {
  return with_a_dim(self).nonzero().unbind(1);
}

std::vector<Tensor> where(const Tensor& condition) { return condition.nonzero_numpy(); }

Tensor masked_select(const Tensor& self, const Tensor& mask) {
  const DimVector sizes = sizes_with_mask(self, mask);
  return self.expand(sizes).reshape({-1}).index(TensorList(mask.expand(sizes).reshape({-1})));
}

}  // namespace rush::composite
