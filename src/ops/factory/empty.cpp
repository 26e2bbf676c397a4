// Tensors whose elements are not set.

#include <algorithm>

#include <rushlight/ops/empty.h>
#include <rushlight/ops/empty_strided.h>

#include "core/check.h"
#include "core/tensor_spec.h"

namespace rush::composite {

Tensor empty_permuted(IntArrayRef size, IntArrayRef physical_layout, TensorOptions options) {
  const DimVector dims = dim_order_of(MemoryFormat::Contiguous, std::ssize(size));
  check(
      std::is_permutation(dims.begin(), dims.end(), physical_layout.begin(), physical_layout.end()),
      "expected an order of {} dimensions, counted from 0, but got {}", size.size(),
      physical_layout);
  return empty_strided(size, dense_strides(size, physical_layout), options);
}

Tensor empty_like(const Tensor& self, TensorOptions options,
                  std::optional<MemoryFormat> memory_format) {
  if (memory_format.value_or(MemoryFormat::Preserve) == MemoryFormat::Preserve) {
    return self.new_empty_strided(self.sizes(), TensorSpec::like(self).strides, options);
  }
  return empty(self.sizes(), self.options().merge_in(options), memory_format);
}

Tensor new_empty(const Tensor& self, IntArrayRef size, TensorOptions options) {
  return empty(size, self.options().merge_in(options));
}

Tensor new_empty_strided(const Tensor& self, IntArrayRef size, IntArrayRef stride,
                         TensorOptions options) {
  return empty_strided(size, stride, self.options().merge_in(options));
}

}  // namespace rush::composite
