// Finding, reading and writing the elements that a mask picks.

#include "core/tensor_spec.h"
#include "ops/indexing/index_checks.h"

namespace rush {
namespace {

DimVector sizes_with_mask(const TensorBase& self, const TensorBase& mask) {
  check(mask.dtype() == kBool, "the mask must be bool, but got {}", mask.dtype());
  return broadcast_sizes(self.sizes(), mask.sizes());
}

}  // namespace

namespace rules {

void nonzero(const TensorBase& /*self*/) {}

TensorSpec masked_scatter(const TensorBase& self, const TensorBase& mask,
                          const TensorBase& source) {
  check_same_dtype(self, source);
  return TensorSpec::contiguous(sizes_with_mask(self, mask), self.dtype());
}

}  // namespace rules

namespace composite {

Tensor argwhere(const Tensor& self) { return self.nonzero(); }

std::vector<Tensor> nonzero_numpy(const Tensor& self) {
  return with_a_dim(self).nonzero().unbind(1);
}

std::vector<Tensor> where(const Tensor& condition) { return condition.nonzero_numpy(); }

Tensor masked_select(const Tensor& self, const Tensor& mask) {
  const DimVector sizes = sizes_with_mask(self, mask);
  return self.expand(sizes).reshape({-1}).index(TensorList(mask.expand(sizes).reshape({-1})));
}

}  // namespace composite
}  // namespace rush
