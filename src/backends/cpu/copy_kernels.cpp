#include "backends/cpu/copy.h"
#include "core/overlap.h"
#include "core/visit_dtype.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/copy.h"
#include "kernels/fill.h"

namespace rush::cpu {
namespace {

void copy_kernel(const TensorBase& self, const TensorBase& src, bool /*non_blocking*/) {
  if (self.dtype() == src.dtype() && overlap_of(self, src) == Overlap::Exact) return;
  // One tile is not worth an iterator.
  constexpr int64_t kFewElements = 2048;
  if (self.numel() <= kFewElements && src.numel() == self.numel() && src.is_contiguous() &&
      self.is_contiguous()) {
    return convert_row(src.data_ptr(), src.dtype(), self.data_ptr(), self.dtype(), self.numel());
  }
  copy_elements(src, self);
}

void fill_with_number(const TensorBase& self, const Scalar& value) { fill_elements(self, value); }

void fill_with_tensor(const TensorBase& self, const TensorBase& value) {
  // The value may be one of the elements to overwrite, so it is read first.
  AnyElement element;
  convert_row(value.data_ptr(), value.dtype(), &element, self.dtype(), 1);
  copy_elements({&element, self.dtype(), {}, {}}, self);
}

}  // namespace

void register_copy_kernels() {
  kernels::copy_.set(kCPU, copy_kernel);
  declare_freedoms(kernels::copy_, kCPU, {.takes_strides = any_strides});
  declare_freedoms(kernels::fill__Scalar, kCPU, {.takes_strides = any_strides});
  kernels::fill__Scalar.set(kCPU, fill_with_number);
  kernels::fill__Tensor.set(kCPU, fill_with_tensor);
}

}  // namespace rush::cpu
