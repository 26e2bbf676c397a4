#pragma once

#include <cstdint>

#include "backends/cpu/convolution/problem.h"

namespace rush::cpu {

/// Plain loops, exact and wrapping on overflow. Of the epilogue it has only the bias.
void convolve_once(const Convolution<int64_t>& convolution, const Filter<int64_t>& filter);

}  // namespace rush::cpu
