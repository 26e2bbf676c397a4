#include "backends/cuda/pointwise/kernel.h"
#include "ops/special/special_kernels.h"

namespace rush::cuda_backend {
namespace {

template <class Formula>
struct SpecialKernel {
  template <class... Arguments>
  static void run(const Arguments&... arguments) {
    pointwise<Formula>(arguments...);
  }
};

}  // namespace

void register_special_kernels() { formulas::set_special_kernels<SpecialKernel>(kCUDA); }

}  // namespace rush::cuda_backend
