// Views with the dimensions in another order.

#include <algorithm>

#include <rushlight/tensor.h>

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

}  // namespace rush::views

namespace rush::composite {

Tensor t(const Tensor& self) {
  check(self.dim() <= 2, "expected at most 2 dimensions, but got {}. Use transpose.", self.dim());
  return self.transpose(0, -1);
}

Tensor mT(const Tensor& self) {
  check(self.dim() != 1, "expected a matrix or a batch of them, but got sizes {}", self.sizes());
  return self.dim() == 0 ? self : self.transpose(-2, -1);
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
