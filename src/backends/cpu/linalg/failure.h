#pragma once

#include <rushlight/tensor_base.h>

#include "ops/linalg/statuses.h"

namespace rush::cpu {

/// `check_status` for each element of an int32 tensor.
void check_statuses(Failure failure, const TensorBase& statuses);

}  // namespace rush::cpu
