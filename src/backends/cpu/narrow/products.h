#pragma once

// Products and convolutions with a narrow weight. Each picks a method, and runs on the pool's
// threads. The result does not depend on how many there are.

#include <cstdint>

#include "backends/cpu/convolution/problem.h"
#include "backends/cpu/narrow/panels.h"
#include "backends/cpu/narrow/results.h"

namespace rush::cpu {

struct PairKernels;

/// The kernels that multiply in bfloat16, if they are the ones for so many rows of this format.
const PairKernels* pair_kernels_for(const PanelFormat& format, int64_t rows);

struct NarrowProduct {
  const float* left = nullptr;  ///< Dense rows of the weight's depth.
  int64_t rows = 0;
  NarrowMatrix weight;
  Results results;
};

void multiply_narrow(const NarrowProduct& product);

/// Of one group, and not transposed. The input is dense and channels-last, and each output pixel
/// is a row of the results. The weight has whole groups for each tap.
struct NarrowConvolution {
  ConvolutionShape shape;
  const float* input = nullptr;
  NarrowMatrix weight;
  Results results;
};

void convolve_narrow(const NarrowConvolution& convolution);

}  // namespace rush::cpu
