#include "backends/cuda/libraries/dense_array.h"

#include "backends/cuda/device/pack.h"
#include "core/shape.h"

namespace rush::cuda_backend {
namespace {

bool lies_as(const DeviceView& view, IntArrayRef strides, size_t alignment) {
  for (size_t dim = 0; dim < strides.size(); ++dim) {
    if (view.sizes[dim] > 1 && view.strides[dim] != strides[dim]) return false;
  }
  return is_aligned(view.data, alignment);
}

}  // namespace

DenseArray::DenseArray(ScalarType dtype, IntArrayRef sizes, IntArrayRef strides)
    : memory_(checked_numel({checked_numel(sizes), static_cast<int64_t>(elementSize(dtype))})),
      data_(memory_.data()),
      dtype_(dtype),
      sizes_(sizes),
      strides_(strides) {}

DenseArray DenseArray::copy_of(const DeviceView& source, IntArrayRef strides) {
  DenseArray copy(source.dtype, source.sizes, strides);
  copy_elements(source, copy.view());
  return copy;
}

DenseArray DenseArray::to_read(const DeviceView& view, IntArrayRef strides, size_t alignment) {
  DenseArray array = to_write(view, strides, alignment);
  if (array.data_ != view.data) copy_elements(view, array.view());
  return array;
}

DenseArray DenseArray::to_write(const DeviceView& view, IntArrayRef strides, size_t alignment) {
  if (!lies_as(view, strides, alignment)) return {view.dtype, view.sizes, strides};
  DenseArray same;
  same.data_ = view.data;
  same.dtype_ = view.dtype;
  same.sizes_ = view.sizes;
  same.strides_ = strides;
  return same;
}

void DenseArray::store(const DeviceView& target) const {
  if (data_ != target.data) copy_elements(view(), target);
}

}  // namespace rush::cuda_backend
