#include <optional>

#include "backends/cuda/pointwise/kernel.h"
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

namespace rush::cuda_backend {
namespace {

using namespace formulas;

template <class Formula>
void with_swapped_inputs(const TensorBase& self, const TensorBase& other, const TensorBase& out) {
  pointwise<Formula>(other, self, out);
}

void bitwise_not(const TensorBase& self, const TensorBase& out) {
  pointwise<Xor>(self, Scalar(-1), out);
}

template <class Bound>
void clamp_to(const TensorBase& self, const Bound* min, const Bound* max, const TensorBase& out) {
  if (max == nullptr) return pointwise<Maximum>(self, *min, out);
  if (min == nullptr) return pointwise<Minimum>(self, *max, out);
  pointwise<Clamp>(self, *min, *max, out);
}

void clamp_to_numbers(const TensorBase& self, const std::optional<Scalar>& min,
                      const std::optional<Scalar>& max, const TensorBase& out) {
  clamp_to(self, min ? &*min : nullptr, max ? &*max : nullptr, out);
}

void clamp_to_tensors(const TensorBase& self, const TensorBase& min, const TensorBase& max,
                      const TensorBase& out) {
  clamp_to(self, min.defined() ? &min : nullptr, max.defined() ? &max : nullptr, out);
}

void masked_fill(const TensorBase& self, const TensorBase& mask, const Scalar& value,
                 const TensorBase& out) {
  pointwise<MaskedFill>(mask, self, value, out);
}

}  // namespace

void register_logic_kernels() {
  kernels::eq_Tensor.set(kCUDA, pointwise<Equal>);
  kernels::ne_Tensor.set(kCUDA, pointwise<NotEqual>);
  kernels::lt_Tensor.set(kCUDA, pointwise<Less>);
  kernels::le_Tensor.set(kCUDA, pointwise<LessOrEqual>);
  kernels::gt_Tensor.set(kCUDA, with_swapped_inputs<Less>);
  kernels::ge_Tensor.set(kCUDA, with_swapped_inputs<LessOrEqual>);
  kernels::logical_and.set(kCUDA, pointwise<And>);
  kernels::logical_or.set(kCUDA, pointwise<Or>);
  kernels::logical_xor.set(kCUDA, pointwise<Xor>);
  kernels::bitwise_not.set(kCUDA, bitwise_not);
  kernels::bitwise_and_Tensor.set(kCUDA, pointwise<And>);
  kernels::bitwise_or_Tensor.set(kCUDA, pointwise<Or>);
  kernels::bitwise_xor_Tensor.set(kCUDA, pointwise<Xor>);
  kernels::bitwise_left_shift_Tensor.set(kCUDA, pointwise<ShiftLeft>);
  kernels::bitwise_right_shift_Tensor.set(kCUDA, pointwise<ShiftRight>);
  kernels::minimum.set(kCUDA, pointwise<Minimum>);
  kernels::maximum.set(kCUDA, pointwise<Maximum>);
  kernels::clamp.set(kCUDA, clamp_to_numbers);
  kernels::clamp_Tensor.set(kCUDA, clamp_to_tensors);
  kernels::hardtanh.set(kCUDA, pointwise<Clamp>);
  kernels::where_self.set(kCUDA, pointwise<Where>);
  kernels::masked_fill_Scalar.set(kCUDA, masked_fill);
}

}  // namespace rush::cuda_backend
