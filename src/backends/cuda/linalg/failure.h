#pragma once

#include <cstdint>

#include "ops/linalg/statuses.h"

namespace rush::cuda_backend {

/// Waits for `count` statuses on the device, and throws for the first that is not 0.
void check_statuses(Failure failure, const int32_t* statuses, int64_t count);

}  // namespace rush::cuda_backend
