// Views of some of the elements.

#include <algorithm>

#include "core/check.h"
#include "core/tensor_spec.h"

namespace rush {
namespace {

int64_t existing_dim(const TensorBase& self, int64_t dim) {
  check<IndexError>(self.dim() > 0, "expected a tensor with dimensions, but got a 0-d one");
  return wrap_dim(dim, self.dim());
}

// As in Python, a negative bound counts from the end, and one past either end stops there.
int64_t clamp_bound(int64_t bound, int64_t size) {
  return std::clamp<int64_t>(bound < 0 ? bound + size : bound, 0, size);
}

// A step so large that this overflows is never taken, so any stride will do.
int64_t stepped_stride(int64_t stride, int64_t step) {
  int64_t product = 0;
  return __builtin_mul_overflow(stride, step, &product) ? stride : product;
}

// This overflows only where it addresses nothing, as in an empty view, and then any number will do.
int64_t advanced(int64_t start, int64_t steps, int64_t stride) {
  int64_t end = 0;
  const bool overflows =
      __builtin_mul_overflow(steps, stride, &end) || __builtin_add_overflow(start, end, &end);
  return overflows ? start : end;
}

void erase_dim(ViewSpec& spec, int64_t dim) {
  spec.sizes.erase(spec.sizes.begin() + dim);
  spec.strides.erase(spec.strides.begin() + dim);
}

}  // namespace

namespace views {

ViewSpec select(const TensorBase& self, int64_t dim, int64_t index) {
  dim = existing_dim(self, dim);
  const int64_t size = self.size(dim);
  check<IndexError>(index >= -size && index < size,
                    "index {} is out of range for dimension {} of size {}", index, dim, size);
  ViewSpec spec = ViewSpec::of(self);
  spec.offset = advanced(spec.offset, index < 0 ? index + size : index, self.stride(dim));
  erase_dim(spec, dim);
  return spec;
}

ViewSpec slice(const TensorBase& self, int64_t dim, std::optional<int64_t> start,
               std::optional<int64_t> end, int64_t step) {
  dim = existing_dim(self, dim);
  check(step > 0, "the step must be positive, but got {}. Use flip to reverse.", step);
  const int64_t size = self.size(dim);
  const int64_t first = clamp_bound(start.value_or(0), size);
  const int64_t last = clamp_bound(end.value_or(size), size);
  ViewSpec spec = ViewSpec::of(self);
  spec.offset = advanced(spec.offset, first, self.stride(dim));
  spec.sizes[dim] = last > first ? (last - first - 1) / step + 1 : 0;
  spec.strides[dim] = stepped_stride(self.stride(dim), step);
  return spec;
}

ViewSpec narrow(const TensorBase& self, int64_t dim, int64_t start, int64_t length) {
  check(self.dim() > 0, "expected a tensor with dimensions, but got a 0-d one");
  const int64_t size = self.size(dim);
  check<IndexError>(start >= -size && start <= size,
                    "start {} is out of range for dimension {} of size {}", start, dim, size);
  const int64_t first = start < 0 ? start + size : start;
  check(length >= 0 && length <= size - first,
        "{} elements from {} do not fit dimension {} of size {}", length, start, dim, size);
  return slice(self, dim, first, first + length, 1);
}

ViewSpec diagonal(const TensorBase& self, int64_t offset, int64_t dim1, int64_t dim2) {
  dim1 = wrap_dim(dim1, self.dim());
  dim2 = wrap_dim(dim2, self.dim());
  check(dim1 != dim2, "dim1 and dim2 must differ, but both are {}", dim1);
  offset = std::clamp(offset, -self.size(dim1), self.size(dim2));
  const int64_t row = std::max<int64_t>(-offset, 0);
  const int64_t column = std::max<int64_t>(offset, 0);
  const int64_t length = std::min(self.size(dim1) - row, self.size(dim2) - column);
  ViewSpec spec = ViewSpec::of(self);
  if (length > 0) {
    spec.offset =
        advanced(advanced(spec.offset, row, self.stride(dim1)), column, self.stride(dim2));
  }
  erase_dim(spec, std::max(dim1, dim2));
  erase_dim(spec, std::min(dim1, dim2));
  spec.sizes.push_back(length);
  spec.strides.push_back(advanced(self.stride(dim1), 1, self.stride(dim2)));
  return spec;
}

ViewSpec unfold(const TensorBase& self, int64_t dimension, int64_t size, int64_t step) {
  const int64_t dim = wrap_dim(dimension, self.dim());
  const int64_t length = self.dim() > 0 ? self.size(dim) : 1;
  check(size >= 0 && size <= length, "a window of {} does not fit dimension {} of size {}", size,
        dim, length);
  check(step > 0, "the step must be positive, but got {}", step);
  ViewSpec spec = ViewSpec::of(self);
  spec.sizes.push_back(size);
  spec.strides.push_back(self.dim() > 0 ? self.stride(dim) : 1);
  if (self.dim() > 0) {
    spec.sizes[dim] = (length - size) / step + 1;
    spec.strides[dim] = stepped_stride(self.stride(dim), step);
  }
  return spec;
}

ViewSpec as_strided(const TensorBase& self, IntArrayRef size, IntArrayRef stride,
                    std::optional<int64_t> storage_offset) {
  return {size, stride, storage_offset.value_or(self.storage_offset()), self.dtype()};
}

}  // namespace views
}  // namespace rush
