#include <optional>

#include "backends/cpu/pointwise/complex_loops.h"
#include "kernels/clamp.h"
#include "kernels/hardtanh.h"
#include "kernels/masked_fill.h"
#include "kernels/maximum.h"
#include "kernels/minimum.h"
#include "kernels/where.h"
#include "ops/pointwise/logic_formulas.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/pointwise/selection.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/pointwise/kernel-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

struct Minimum : formulas::Minimum {
  static Floats vector(Floats a, Floats b) {
    return hn::IfThenElse(hn::IsNaN(b), b, at_most(a, b));
  }
};

struct Maximum : formulas::Maximum {
  static Floats vector(Floats a, Floats b) {
    return hn::IfThenElse(hn::IsNaN(b), b, at_least(a, b));
  }
};

struct Clamp : formulas::Clamp {
  static Floats vector(Floats x, Floats min, Floats max) {
    return Minimum::vector(Maximum::vector(x, min), max);
  }
};

void clamp_to_numbers(const TensorBase& self, const std::optional<Scalar>& min,
                      const std::optional<Scalar>& max, const TensorBase& out) {
  if (!max) return pointwise<Maximum>(self, *min, out);
  if (!min) return pointwise<Minimum>(self, *max, out);
  pointwise<Clamp>(self, *min, *max, out);
}

void clamp_to_tensors(const TensorBase& self, const TensorBase& min, const TensorBase& max,
                      const TensorBase& out) {
  if (!max.defined()) return pointwise<Maximum>(self, min, out);
  if (!min.defined()) return pointwise<Minimum>(self, max, out);
  pointwise<Clamp>(self, min, max, out);
}

struct Where : formulas::Where {
  static constexpr auto* kComplex = &complex_loops::kWhere;
};

struct MaskedFill : formulas::MaskedFill {
  static constexpr auto* kComplex = &complex_loops::kMaskedFill;
};

void masked_fill(const TensorBase& self, const TensorBase& mask, const Scalar& value,
                 const TensorBase& out) {
  pointwise<MaskedFill>(mask, self, self.dtype() == kBool ? Scalar(value.toBool()) : value, out);
}

void set_kernels() {
  kernels::minimum.set(kCPU, pointwise<Minimum>);
  kernels::maximum.set(kCPU, pointwise<Maximum>);
  kernels::clamp.set(kCPU, clamp_to_numbers);
  kernels::clamp_Tensor.set(kCPU, clamp_to_tensors);
  kernels::hardtanh.set(kCPU, pointwise<Clamp>);
  kernels::where_self.set(kCPU, pointwise<Where>);
  kernels::masked_fill_Scalar.set(kCPU, masked_fill);
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

void register_selection_kernels() { RUSH_FOR_THIS_CPU(set_kernels)(); }

}  // namespace rush::cpu
#endif
