#include <limits>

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

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/pointwise/logic.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/pointwise/kernel-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

struct Equal {
  static constexpr auto* kComplex = &complex_loops::kEqual;
  template <class T>
  static bool scalar(T a, T b) {
    return a == b;
  }
};

struct NotEqual {
  static constexpr auto* kComplex = &complex_loops::kNotEqual;
  template <class T>
  static bool scalar(T a, T b) {
    return a != b;
  }
};

struct Less {
  template <class T>
  static bool scalar(T a, T b) {
    return a < b;
  }
};

struct LessOrEqual {
  template <class T>
  static bool scalar(T a, T b) {
    return a <= b;
  }
};

template <class F>
void with_swapped_inputs(const TensorBase& self, const TensorBase& other, const TensorBase& out) {
  pointwise<F>(other, self, out);
}

struct And {
  template <std::integral T>
  static T scalar(T a, T b) {
    return a & b;
  }
};

struct Or {
  template <std::integral T>
  static T scalar(T a, T b) {
    return a | b;
  }
};

struct Xor {
  template <std::integral T>
  static T scalar(T a, T b) {
    return a ^ b;
  }
};

template <class F>
void on_truth_values(const TensorBase& self, const TensorBase& other, const TensorBase& out) {
  run_pointwise(kFunction<F, 2>, {.inputs = {&self, &other}, .out = out, .dtype = kBool});
}

void bitwise_not(const TensorBase& self, const TensorBase& out) {
  pointwise<Xor>(self, Scalar(self.dtype() == kBool ? 1 : -1), out);
}

// A shift by a negative count, or by the width or more, shifts every bit out.
template <class T>
constexpr unsigned kBits = std::numeric_limits<std::make_unsigned_t<T>>::digits;

struct ShiftLeft {
  template <std::integral T>
  static T scalar(T x, T count) {
    return wrapping(count) < kBits<T> ? static_cast<T>(wrapping(x) << count) : 0;
  }
};

struct ShiftRight {
  template <std::integral T>
  static T scalar(T x, T count) {
    return wrapping(count) < kBits<T> ? x >> count : x >> (kBits<T> - 1) >> 1;
  }
};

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
