#pragma once

#include <cstddef>
#include <cstdint>

#include <rushlight/scalar_type.h>

namespace rush::cpu {

using CastLoop = void (*)(const void* source, int64_t source_stride, void* target,
                          int64_t target_stride, int64_t count);

/// Converts elements as `Tensor::to` does. The two dtypes must be ordinary, and differ.
CastLoop cast_loop(ScalarType from, ScalarType to);

}  // namespace rush::cpu
