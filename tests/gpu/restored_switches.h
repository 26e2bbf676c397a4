#pragma once

// For the tests of the switches of `globalContext()`.

#include <rushlight/context.h>

#include "gpu/matches_cpu.h"

namespace rush::testing {

/// Puts all switches back to their defaults when it goes.
struct RestoredSwitches {
  ~RestoredSwitches() {
    Context& context = globalContext();
    context.setAllowTF32CuBLAS(false);
    context.setAllowFP16ReductionCuBLAS(false);
    context.setAllowBF16ReductionCuBLAS(false);
    context.setAllowTF32CuDNN(false);
    context.setBenchmarkCuDNN(false);
    context.setDeterministicCuDNN(false);
  }
};

/// A row and a column whose product is 1, though its first half is 4097 and its second -4096.
inline Stack cancelling_factors(ScalarType dtype) {
  std::vector<double> row(4096);
  row.front() = 4096;
  row[1] = 1;
  row.back() = -4096;
  return {tensor_with(row, dtype).unsqueeze(0),
          tensor_with({1}, dtype).expand({4096, 1}).contiguous()};
}

}  // namespace rush::testing
