#pragma once

#include <string_view>

#include <rushlight/tensor_base.h>

namespace rush::cpu {

/// What a positive status of a factorisation means.
enum class Failure { Singular, NotPositiveDefinite, NoConvergence };

/// Throws a `LinAlgError` about matrix `index` of a batch of `count`, if `status` is not 0.
void check_status(Failure failure, int64_t status, int64_t index, int64_t count);

/// The same for each element of an int32 tensor.
void check_statuses(Failure failure, const TensorBase& statuses);

}  // namespace rush::cpu
