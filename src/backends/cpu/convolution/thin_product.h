#pragma once

// Products with a short depth or few columns, and those between the layers of a chain. A tile of
// those is over in a few hundred cycles, so the kernel loops over the tiles itself, and a narrow
// panel gets taller tiles.

#include <cstdint>

#include "backends/cpu/convolution/fetch_list.h"
#include "backends/cpu/convolution/problem.h"
#include "backends/cpu/gemm/blocked_product.h"
#include "backends/cpu/gemm/partition.h"

namespace rush::cpu {

struct ThinOptions {
  /// These are fetched meanwhile. Weights come first, and run on into those that follow in memory.
  Upcoming upcoming;
  bool fetches_right = false;
  bool fetches_out = false;
  /// If it is not 0, no more than this many terms are summed apart, which rounds better.
  int64_t longest_sum = 0;
};

/// Whether weights of this size stay in L2 beside the images.
bool has_few_weights(int64_t depth, int64_t columns);

/// Whether `multiply_thin` beats `multiply_blocks` on operands that come from memory.
bool is_thin(int64_t rows, int64_t depth, int64_t columns);

/// Runs on the calling thread. The depth is not 0, the right operand is packed and its last panel
/// is used whole, and the scales of the finish are 1.
void multiply_thin(const Product<float>& product, const ThinOptions& options);

/// For the division of a thin product among threads.
Workload thin_workload(const Product<float>& product);

/// Runs on the pool's threads. The left operand is a plain matrix.
void multiply_thin_in_parallel(const Product<float>& product);

/// A pointwise convolution in one group, whose channels are contiguous and all of whose pixels are
/// evenly spaced.
Product<float> pointwise_product(const Convolution<float>& convolution, const float* packed);

}  // namespace rush::cpu
