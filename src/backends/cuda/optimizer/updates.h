#pragma once

#include "backends/cuda/device/walk.h"
#include "ops/optimizer/update_settings.h"

namespace rush::cuda_backend {

/// The walk has the parameter, its gradient, and the states in the operator's order. Either all are
/// float64 and the walk is strided, or each is float32, float16 or bfloat16.
void update_elements(const Walk& walk, const UpdateSettings& settings);

}  // namespace rush::cuda_backend
