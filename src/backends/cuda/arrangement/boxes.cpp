// Joining, flipping and padding: each is a few copies between boxes of elements.

#include <cstring>

#include "backends/cuda/arrangement/move_batch.h"
#include "core/shape.h"
#include "core/visit_dtype.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_extend.h"
#include "kernels/cat.h"
#include "kernels/constant_pad_nd.h"
#include "kernels/flip.h"
#include "ops/padding/padded_boxes.h"

namespace rush::cuda_backend {
namespace {

DeviceView view_of(const ElementBox& box) {
  return {box.data(), box.tensor->dtype(), box.sizes, box.strides};
}

void cat(ArrayRef<TensorBase> tensors, int64_t dim, const TensorBase& out) {
  if (out.numel() == 0) return;
  dim = wrap_dim(dim, out.dim());
  MoveBatch batch;
  int64_t first = 0;
  for (const TensorBase& tensor : tensors) {
    if (tensor.numel() == 0) continue;
    batch.copy(tensor, view_of(ElementBox(out).part(dim, first, tensor.size(dim))));
    first += tensor.size(dim);
  }
  batch.finish();
}

void flip(const TensorBase& self, IntArrayRef dims, const TensorBase& out) {
  if (out.numel() == 0) return;
  ElementBox backwards(self);
  for (const int64_t dim : self.dim() > 0 ? wrap_dims(dims, self.dim()) : DimVector()) {
    backwards = backwards.part(dim, self.size(dim) - 1, self.size(dim), -1);
  }
  MoveBatch batch;
  batch.copy(view_of(backwards), out);
  batch.finish();
}

void pad_with_constant(const TensorBase& self, IntArrayRef pad, const Scalar& value,
                       const TensorBase& out) {
  if (out.numel() == 0) return;
  AnyElement element;
  visit_any_dtype(out.dtype(), [&]<class T>() {
    const T converted = value.to<T>();
    std::memcpy(element.bytes, &converted, sizeof converted);
  });
  MoveBatch batch;
  pad_boxes(
      ElementBox(self), ElementBox(out), pad,
      [&](const ElementBox& from, const ElementBox& to) { batch.copy(view_of(from), view_of(to)); },
      [&](const ElementBox& margin) { batch.fill(view_of(margin), element.bytes); });
  batch.finish();
}

void extend(const TensorBase& self, IntArrayRef pad, std::string_view mode, const TensorBase& out) {
  if (out.numel() == 0) return;
  MoveBatch batch;
  extend_boxes(ElementBox(self), ElementBox(out), pad, mode,
               [&](const ElementBox& from, const ElementBox& to) {
                 batch.copy(view_of(from), view_of(to));
               });
  batch.finish();
}

}  // namespace

void register_box_kernels() {
  kernels::cat.set(kCUDA, cat);
  kernels::flip.set(kCUDA, flip);
  kernels::constant_pad_nd.set(kCUDA, pad_with_constant);
  kernels::_extend.set(kCUDA, extend);
  declare_freedoms(kernels::cat, kCUDA, {.takes_strides = any_strides});
  declare_freedoms(kernels::constant_pad_nd, kCUDA, {.takes_strides = any_strides});
  declare_freedoms(kernels::_extend, kCUDA, {.takes_strides = any_strides});
}

}  // namespace rush::cuda_backend
