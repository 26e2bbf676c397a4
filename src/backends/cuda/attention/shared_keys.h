#pragma once

#include "backends/cuda/attention/problem.h"
#include "backends/cuda/runtime/geometry.h"

namespace rush::cuda_backend {

/// Launches a forward kernel. If `geometry` has too few blocks to fill the device, several along y
/// share each query's keys, at least `least_keys` each, and a second kernel joins their parts.
void launch_sharing_keys(void (*kernel)(AttentionProblem), Geometry geometry,
                         const AttentionProblem& problem, int least_keys);

}  // namespace rush::cuda_backend
