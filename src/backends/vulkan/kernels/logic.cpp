// Comparisons, bits, and choices between operands.

#include "backends/vulkan/kernels/pointwise.h"
#include "kernels/bitwise_and.h"
#include "kernels/bitwise_left_shift.h"
#include "kernels/bitwise_not.h"
#include "kernels/bitwise_or.h"
#include "kernels/bitwise_right_shift.h"
#include "kernels/bitwise_xor.h"
#include "kernels/clamp.h"
#include "kernels/eq.h"
#include "kernels/ge.h"
#include "kernels/gt.h"
#include "kernels/hardtanh.h"
#include "kernels/le.h"
#include "kernels/logical_and.h"
#include "kernels/logical_or.h"
#include "kernels/logical_xor.h"
#include "kernels/lt.h"
#include "kernels/masked_fill.h"
#include "kernels/maximum.h"
#include "kernels/minimum.h"
#include "kernels/ne.h"
#include "kernels/where.h"

namespace rush::vulkan_backend {
namespace {

template <int kStep>
void compare(const TensorBase& self, const TensorBase& other, const TensorBase& out) {
  const ScalarType dtype = promoted_dtype(self, other);
  give(out, Term(kStep, {operand(self, dtype), operand(other, dtype)}));
}

template <int kStep>
void compare_swapped(const TensorBase& self, const TensorBase& other, const TensorBase& out) {
  compare<kStep>(other, self, out);
}

void bitwise_not(const TensorBase& self, const TensorBase& out) {
  pointwise<kXor>(self, Scalar(-1), out);
}

template <class Bound>
void clamp_to(const TensorBase& self, const Bound* min, const Bound* max, const TensorBase& out) {
  if (max == nullptr) return pointwise<kMaximum>(self, *min, out);
  if (min == nullptr) return pointwise<kMinimum>(self, *max, out);
  pointwise<kClamp>(self, *min, *max, out);
}

void clamp_to_numbers(const TensorBase& self, const std::optional<Scalar>& min,
                      const std::optional<Scalar>& max, const TensorBase& out) {
  clamp_to(self, min ? &*min : nullptr, max ? &*max : nullptr, out);
}

void clamp_to_tensors(const TensorBase& self, const TensorBase& min, const TensorBase& max,
                      const TensorBase& out) {
  clamp_to(self, min.defined() ? &min : nullptr, max.defined() ? &max : nullptr, out);
}

void choose(const TensorBase& condition, const TensorBase& self, const TensorBase& other,
            const TensorBase& out) {
  give(out, where(condition, operand(self, out.dtype()), operand(other, out.dtype())));
}

void masked_fill(const TensorBase& self, const TensorBase& mask, const Scalar& value,
                 const TensorBase& out) {
  give(out, where(mask, operand(value, out.dtype()), operand(self, out.dtype())));
}

}  // namespace

void register_logic_kernels() {
  kernels::eq_Tensor.set(kVulkan, compare<kEqual>);
  kernels::ne_Tensor.set(kVulkan, compare<kNotEqual>);
  kernels::lt_Tensor.set(kVulkan, compare<kLess>);
  kernels::le_Tensor.set(kVulkan, compare<kLessOrEqual>);
  kernels::gt_Tensor.set(kVulkan, compare_swapped<kLess>);
  kernels::ge_Tensor.set(kVulkan, compare_swapped<kLessOrEqual>);
  kernels::logical_and.set(kVulkan, pointwise<kMinimum>);
  kernels::logical_or.set(kVulkan, pointwise<kMaximum>);
  kernels::logical_xor.set(kVulkan, pointwise<kNotEqual>);
  kernels::bitwise_not.set(kVulkan, bitwise_not);
  kernels::bitwise_and_Tensor.set(kVulkan, pointwise<kAnd>);
  kernels::bitwise_or_Tensor.set(kVulkan, pointwise<kOr>);
  kernels::bitwise_xor_Tensor.set(kVulkan, pointwise<kXor>);
  kernels::bitwise_left_shift_Tensor.set(kVulkan, pointwise<kShiftLeft>);
  kernels::bitwise_right_shift_Tensor.set(kVulkan, pointwise<kShiftRight>);
  kernels::minimum.set(kVulkan, pointwise<kMinimum>);
  kernels::maximum.set(kVulkan, pointwise<kMaximum>);
  kernels::clamp.set(kVulkan, clamp_to_numbers);
  kernels::clamp_Tensor.set(kVulkan, clamp_to_tensors);
  kernels::hardtanh.set(kVulkan, pointwise<kClamp>);
  kernels::where_self.set(kVulkan, choose);
  kernels::masked_fill_Scalar.set(kVulkan, masked_fill);
}

}  // namespace rush::vulkan_backend
