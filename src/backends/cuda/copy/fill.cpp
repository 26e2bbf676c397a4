#include "kernels/fill.h"

#include "backends/cuda/copy/copy.h"
#include "backends/cuda/runtime/scratch.h"
#include "core/overlap.h"
#include "dispatch/kernel_freedoms.h"

namespace rush::cuda_backend {
namespace {

void fill_with_number(const TensorBase& self, const Scalar& value) { fill_elements(self, value); }

void fill_with_tensor(const TensorBase& self, const TensorBase& value) {
  if (value.is_cpu()) return copy_elements(as_contiguous(value), self);
  if (overlap_of(self, value) == Overlap::None) return copy_elements(value, self);
  // The value may be one of the elements to overwrite, so it is read first.
  const Scratch element(self.itemsize());
  const DeviceView kept(element.data(), self.dtype(), {}, {});
  copy_elements(value, kept);
  copy_elements(kept, self);
}

}  // namespace

void register_fill_kernels() {
  kernels::fill__Scalar.set(kCUDA, fill_with_number);
  kernels::fill__Tensor.set(kCUDA, fill_with_tensor);
  declare_freedoms(kernels::fill__Scalar, kCUDA, {.takes_strides = any_strides});
}

}  // namespace rush::cuda_backend
