// Views that repeat elements, with a stride of 0.

#include <rushlight/tensor.h>

#include "core/check.h"
#include "core/tensor_spec.h"

namespace rush::views {

ViewSpec expand(const TensorBase& self, IntArrayRef size, bool /*implicit*/) {
  const int64_t rank = std::ssize(size);
  const int64_t added = rank - self.dim();
  check(added >= 0, "sizes {} cannot expand to {}, which has fewer dimensions", self.sizes(), size);
  ViewSpec spec{size, DimVector(rank), self.storage_offset(), self.dtype()};
  for (int64_t dim = rank - 1; dim >= 0; --dim) {
    if (dim < added) {
      check(size[dim] >= 0, "the size of new dimension {} must be given, but got {}", dim, size);
      if (size[dim] == 1 && self.dim() > 0) {
        spec.strides[dim] = spec.sizes[dim + 1] * spec.strides[dim + 1];
      }
      continue;
    }
    const int64_t old_size = self.size(dim - added);
    if (size[dim] == -1) spec.sizes[dim] = old_size;
    check(spec.sizes[dim] == old_size || old_size == 1,
          "sizes {} cannot expand to {}: only a size of 1 can change", self.sizes(), size);
    if (spec.sizes[dim] == old_size) spec.strides[dim] = self.stride(dim - added);
  }
  return spec;
}

}  // namespace rush::views

namespace rush::composite {

Tensor expand_as(const Tensor& self, const Tensor& other) { return self.expand(other.sizes()); }
Tensor broadcast_to(const Tensor& self, IntArrayRef size) { return self.expand(size); }

std::vector<Tensor> broadcast_tensors(TensorList tensors) {
  DimVector sizes;
  for (const Tensor& tensor : tensors) sizes = broadcast_sizes(sizes, tensor.sizes());
  std::vector<Tensor> expanded;
  for (const Tensor& tensor : tensors) expanded.push_back(tensor.expand(sizes));
  return expanded;
}

}  // namespace rush::composite
