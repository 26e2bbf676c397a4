#pragma once

// Picks among the copies of a function that Highway compiled, one per instruction set. Highway's
// own dispatch is not used: its ceiling is global, and would slow a host that uses Highway too.

#include <hwy/highway.h>

#include "backends/cpu/capability.h"

namespace rush::cpu {

/// A copy that was not compiled, as on Arm, is `nullptr`.
template <class Function, class Avx2, class Avx512>
Function for_this_cpu(Function baseline, Avx2 avx2, Avx512 avx512) {
  if (capability() >= Capability::Avx512 && Function{avx512} != nullptr) return avx512;
  if (capability() >= Capability::Avx2 && Function{avx2} != nullptr) return avx2;
  return baseline;
}

}  // namespace rush::cpu

/// A pointer to the best copy of `HWY_NAMESPACE::function`. Use it under `#if HWY_ONCE`.
#define RUSH_FOR_THIS_CPU(function)                                                    \
  ::rush::cpu::for_this_cpu(&HWY_STATIC_DISPATCH(function), HWY_CHOOSE_AVX2(function), \
                            HWY_CHOOSE_AVX3(function))
