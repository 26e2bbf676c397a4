// Joining, flipping, padding, triangles and repeats.

#include "backends/vulkan/primitives/folds.h"
#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/primitives/order.h"
#include "backends/vulkan/primitives/requirements.h"
#include "core/shape.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_combination_positions.h"
#include "kernels/_extend.h"
#include "kernels/_repeat_positions.h"
#include "kernels/cat.h"
#include "kernels/constant_pad_nd.h"
#include "kernels/flip.h"
#include "kernels/tril.h"
#include "kernels/triu.h"
#include "ops/arrangement/combinations.h"
#include "ops/padding/padded_boxes.h"

namespace rush::vulkan_backend {
namespace {

View view_of(const ElementBox& box) {
  View view = View(*box.tensor).with(box.sizes, box.strides);
  view.address += box.offset * view.element_bytes();
  return view;
}

void copy_box(const ElementBox& from, const ElementBox& to) { copy(view_of(to), view_of(from)); }

void cat(ArrayRef<TensorBase> tensors, int64_t dim, const TensorBase& out) {
  int64_t first = 0;
  for (const TensorBase& tensor : tensors) {
    if (tensor.numel() == 0) continue;
    copy(View(out).narrowed(dim, first, tensor.size(dim)), tensor);
    first += tensor.size(dim);
  }
}

void flip(const TensorBase& self, IntArrayRef dims, const TensorBase& out) {
  View backwards = self;
  for (const int64_t dim : self.dim() > 0 ? wrap_dims(dims, self.dim()) : DimVector()) {
    backwards = backwards.reversed(dim);
  }
  copy(out, backwards);
}

void pad_with_constant(const TensorBase& self, IntArrayRef pad, const Scalar& value,
                       const TensorBase& out) {
  if (out.numel() == 0) return;
  pad_boxes(ElementBox(self), ElementBox(out), pad, copy_box,
            [&](const ElementBox& margin) { fill(view_of(margin), value); });
}

void extend(const TensorBase& self, IntArrayRef pad, std::string_view mode, const TensorBase& out) {
  if (out.numel() > 0) extend_boxes(ElementBox(self), ElementBox(out), pad, mode, copy_box);
}

template <bool kLower>
void keep_triangle(const TensorBase& self, int64_t diagonal, const TensorBase& out) {
  const Term own = View::positions({out.size(-2), out.size(-1)}, {-1, 1});
  const auto keep = [&](const View& target, const View& source) {
    assign(as_bits(target), where(kLower ? own <= diagonal : own >= diagonal, as_bits(source), 0));
  };
  for_each_part(keep, out, View(self));
}

void repeat_positions(const TensorBase& counts, int64_t total, const TensorBase& out) {
  const View sums = running_sums(stored(clamp(counts, 0, total + 1)));
  require_range(counts, 0, INT64_MAX,
                {FaultKind::Error, "repeats must not be negative, but got {0}"});
  const View made = counts.numel() > 0 ? sums.selected(0, counts.numel() - 1) : View::positions(1);
  require_range(made, 0, total,
                {FaultKind::Error, "output_size is {1}, but the repeats make more", {total}});
  require_range(made, total, INT64_MAX,
                {FaultKind::Error, "output_size is {1}, but the repeats make {0}", {total}});
  bisect(sums, View::positions(total), /*counts_equal=*/true, out);
}

// They follow from the sizes alone.
void combination_positions(const TensorBase& self, int64_t r, bool with_replacement,
                           const TensorBase& out) {
  if (out.numel() == 0) return;
  std::vector<int64_t> positions(out.numel());
  list_combinations(self.numel(), r, with_replacement, positions);
  copy(out, View::uploaded(positions.data(), out.sizes(), kLong));
}

}  // namespace

void register_arrangement_kernels() {
  kernels::cat.set(kVulkan, cat);
  kernels::flip.set(kVulkan, flip);
  kernels::constant_pad_nd.set(kVulkan, pad_with_constant);
  kernels::_extend.set(kVulkan, extend);
  kernels::tril.set(kVulkan, keep_triangle<true>);
  kernels::triu.set(kVulkan, keep_triangle<false>);
  kernels::_repeat_positions.set(kVulkan, repeat_positions);
  kernels::_combination_positions.set(kVulkan, combination_positions);
  declare_freedoms(kernels::cat, kVulkan, {.takes_strides = any_strides});
  declare_freedoms(kernels::constant_pad_nd, kVulkan, {.takes_strides = any_strides});
  declare_freedoms(kernels::_extend, kVulkan, {.takes_strides = any_strides});
}

}  // namespace rush::vulkan_backend
