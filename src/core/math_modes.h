#pragma once

#include <cstdint>

#include <rushlight/context.h>

namespace rush {

/// The switches of `globalContext()` at one moment. They decide which kernels a vendor's library
/// picks, so whatever remembers such a choice has them in its key.
struct MathModes {
  Float32MatmulPrecision float32_products = Float32MatmulPrecision::HIGHEST;
  CuBLASReductionOption float16_sums = CuBLASReductionOption::DisallowReducedPrecisionAllowSplitK;
  CuBLASReductionOption bfloat16_sums = CuBLASReductionOption::DisallowReducedPrecisionAllowSplitK;
  bool tf32_convolutions = false;
  bool benchmarks_convolutions = false;
  bool deterministic_convolutions = false;

  bool tf32_products() const { return float32_products != Float32MatmulPrecision::HIGHEST; }
};

/// Costs one atomic load.
MathModes math_modes();

/// A number that differs whenever a switch does. It too costs one atomic load.
uint64_t math_modes_key();

}  // namespace rush
