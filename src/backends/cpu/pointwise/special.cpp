// These functions compute an element at a time, nearly all in float64, so one copy serves every
// CPU.

#include "backends/cpu/pointwise/kernel-inl.h"
#include "ops/special/special_kernels.h"

namespace rush::cpu {
namespace {

template <class Formula>
struct SpecialKernel : Formula, HWY_NAMESPACE::Costly {
  template <class... Arguments>
  static void run(const Arguments&... arguments) {
    HWY_NAMESPACE::pointwise<SpecialKernel>(arguments...);
  }
};

}  // namespace

void register_special_kernels() { formulas::set_special_kernels<SpecialKernel>(kCPU); }

}  // namespace rush::cpu
