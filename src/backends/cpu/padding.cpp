#include "backends/cpu/copy.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_extend.h"
#include "kernels/constant_pad_nd.h"
#include "ops/padding/padded_boxes.h"

namespace rush::cpu {
namespace {

StridedView view_of(const ElementBox& box) {
  return {box.data(), box.tensor->dtype(), box.sizes, box.strides};
}

void copy_box(const ElementBox& from, const ElementBox& to) {
  copy_elements(view_of(from), view_of(to));
}

void pad_with_constant(const TensorBase& self, IntArrayRef pad, const Scalar& value,
                       const TensorBase& out) {
  if (out.numel() == 0) return;
  pad_boxes(ElementBox(self), ElementBox(out), pad, copy_box,
            [&](const ElementBox& margin) { fill_elements(view_of(margin), value); });
}

void extend(const TensorBase& self, IntArrayRef pad, std::string_view mode, const TensorBase& out) {
  if (out.numel() != 0) extend_boxes(ElementBox(self), ElementBox(out), pad, mode, copy_box);
}

}  // namespace

void register_padding_kernels() {
  kernels::constant_pad_nd.set(kCPU, pad_with_constant);
  kernels::_extend.set(kCPU, extend);
  declare_freedoms(kernels::constant_pad_nd, kCPU, {.takes_strides = any_strides});
  declare_freedoms(kernels::_extend, kCPU, {.takes_strides = any_strides});
}

}  // namespace rush::cpu
