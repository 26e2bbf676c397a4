#include "core/check.h"
#include "core/tensor_spec.h"

namespace rush::views {

ViewSpec view_as_real(const TensorBase& self) {
  check(self.is_complex(), "expected a complex tensor, but got {}", self.dtype());
  check(!self.is_conj(), "a conjugated view does not hold its values. Call resolve_conj() first.");
  ViewSpec spec = ViewSpec::of(self);
  for (int64_t& stride : spec.strides) stride *= 2;
  spec.sizes.push_back(2);
  spec.strides.push_back(1);
  spec.offset *= 2;
  spec.dtype = toRealValueType(self.dtype());
  return spec;
}

ViewSpec view_as_complex(const TensorBase& self) {
  check(self.dtype() == kHalf || self.dtype() == kFloat || self.dtype() == kDouble,
        "expected a float16, float32 or float64 tensor, but got {}", self.dtype());
  check(self.dim() > 0 && self.size(-1) == 2, "the last size must be 2, but the sizes are {}",
        self.sizes());
  bool is_paired = self.stride(-1) == 1 && self.storage_offset() % 2 == 0;
  ViewSpec spec{{}, {}, self.storage_offset() / 2, toComplexType(self.dtype())};
  for (int64_t dim = 0; dim < self.dim() - 1; ++dim) {
    is_paired &= self.stride(dim) % 2 == 0 || self.size(dim) == 1;
    spec.sizes.push_back(self.size(dim));
    spec.strides.push_back(self.stride(dim) / 2);
  }
  check(is_paired,
        "the last stride must be 1, and the others and the offset even, but they are {} and {}. "
        "Clone the tensor in the contiguous format first.",
        self.strides(), self.storage_offset());
  return spec;
}

}  // namespace rush::views
