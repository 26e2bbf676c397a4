#pragma once

// Products of one or a few rows with a packed weight, as in decoding. Their time is that of reading
// the weight from memory.

#include "backends/cpu/gemm/gemm.h"

namespace rush::cpu {

/// Whether `gemm` is such a product.
bool can_stream(const Gemm<float>& gemm);

/// Runs it on the pool's threads. The result has the same bits on any number of them.
void run_streamed(const Gemm<float>& gemm);

}  // namespace rush::cpu
