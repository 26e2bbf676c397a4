// Views of every element, in another order or several times.

#include <utility>

#include "core/check.h"
#include "core/tensor_spec.h"

namespace rush::views {

ViewSpec permute(const TensorBase& self, IntArrayRef dims) {
  check(std::ssize(dims) == self.dim(), "expected an order of {} dimensions, but got {}",
        self.dim(), dims);
  ViewSpec spec{{}, {}, self.storage_offset(), self.dtype()};
  for (const int64_t dim : wrap_dims(dims, self.dim())) {
    spec.sizes.push_back(self.size(dim));
    spec.strides.push_back(self.stride(dim));
  }
  return spec;
}

ViewSpec transpose(const TensorBase& self, int64_t dim0, int64_t dim1) {
  dim0 = wrap_dim(dim0, self.dim());
  dim1 = wrap_dim(dim1, self.dim());
  ViewSpec spec = ViewSpec::of(self);
  if (dim0 == dim1) return spec;
  std::swap(spec.sizes[dim0], spec.sizes[dim1]);
  std::swap(spec.strides[dim0], spec.strides[dim1]);
  return spec;
}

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
