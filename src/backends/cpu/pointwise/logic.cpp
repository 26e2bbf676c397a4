#include "backends/cpu/pointwise/complex_loops.h"
#include "kernels/bitwise_and.h"
#include "kernels/bitwise_left_shift.h"
#include "kernels/bitwise_not.h"
#include "kernels/bitwise_or.h"
#include "kernels/bitwise_right_shift.h"
#include "kernels/bitwise_xor.h"
#include "kernels/eq.h"
#include "kernels/ge.h"
#include "kernels/gt.h"
#include "kernels/le.h"
#include "kernels/logical_and.h"
#include "kernels/logical_or.h"
#include "kernels/logical_xor.h"
#include "kernels/lt.h"
#include "kernels/ne.h"
#include "ops/pointwise/logic_formulas.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/pointwise/logic.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/pointwise/kernel-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

using formulas::And;
using formulas::Less;
using formulas::LessOrEqual;
using formulas::Or;
using formulas::ShiftLeft;
using formulas::ShiftRight;
using formulas::Xor;

struct Equal : formulas::Equal {
  static constexpr auto* kComplex = &complex_loops::kEqual;
};

struct NotEqual : formulas::NotEqual {
  static constexpr auto* kComplex = &complex_loops::kNotEqual;
};

template <class F>
void with_swapped_inputs(const TensorBase& self, const TensorBase& other, const TensorBase& out) {
  pointwise<F>(other, self, out);
}

template <class F>
void on_truth_values(const TensorBase& self, const TensorBase& other, const TensorBase& out) {
  run_pointwise(kFunction<F, 2>, {.inputs = {&self, &other}, .out = out, .dtype = kBool});
}

void bitwise_not(const TensorBase& self, const TensorBase& out) {
  pointwise<Xor>(self, Scalar(self.dtype() == kBool ? 1 : -1), out);
}

void set_kernels() {
  kernels::eq_Tensor.set(kCPU, pointwise<Equal>);
  kernels::ne_Tensor.set(kCPU, pointwise<NotEqual>);
  kernels::lt_Tensor.set(kCPU, pointwise<Less>);
  kernels::le_Tensor.set(kCPU, pointwise<LessOrEqual>);
  kernels::gt_Tensor.set(kCPU, with_swapped_inputs<Less>);
  kernels::ge_Tensor.set(kCPU, with_swapped_inputs<LessOrEqual>);
  kernels::logical_and.set(kCPU, on_truth_values<And>);
  kernels::logical_or.set(kCPU, on_truth_values<Or>);
  kernels::logical_xor.set(kCPU, on_truth_values<Xor>);
  kernels::bitwise_not.set(kCPU, bitwise_not);
  kernels::bitwise_and_Tensor.set(kCPU, pointwise<And>);
  kernels::bitwise_or_Tensor.set(kCPU, pointwise<Or>);
  kernels::bitwise_xor_Tensor.set(kCPU, pointwise<Xor>);
  kernels::bitwise_left_shift_Tensor.set(kCPU, pointwise<ShiftLeft>);
  kernels::bitwise_right_shift_Tensor.set(kCPU, pointwise<ShiftRight>);
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

void register_logic_kernels() { RUSH_FOR_THIS_CPU(set_kernels)(); }

}  // namespace rush::cpu
#endif
