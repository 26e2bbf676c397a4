#include "core/check.h"
#include "core/tensor_spec.h"

namespace rush::rules {

TensorSpec _rotate(const TensorBase& self, const TensorBase& cos, const TensorBase& sin,
                   int64_t width, bool /*reads_neighbours*/, bool /*writes_neighbours*/) {
  check(self.dim() > 0 && width > 0 && width % 2 == 0 && width <= self.size(-1),
        "width must be even, and from 2 to the last of the sizes {}, but is {}", self.sizes(),
        width);
  check(self.is_floating_point() && cos.dtype() == self.dtype() && sin.dtype() == self.dtype(),
        "self, cos and sin must have one floating-point dtype, but are {}, {} and {}", self.dtype(),
        cos.dtype(), sin.dtype());
  DimVector sizes = self.sizes();
  sizes.back() = cos.dim() > 0 && cos.size(-1) == width ? width : width / 2;
  for (const TensorBase* table : {&cos, &sin}) {
    check(
        table->dim() > 0 && table->size(-1) == sizes.back() && broadcasts_to(table->sizes(), sizes),
        "cos and sin must both end in {} or {} entries and broadcast to the rows of {}, but have "
        "sizes {} and {}",
        width / 2, width, self.sizes(), cos.sizes(), sin.sizes());
  }
  return TensorSpec::like(self);
}

}  // namespace rush::rules
