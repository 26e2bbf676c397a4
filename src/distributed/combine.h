#pragma once

#include <span>

#include <rushlight/distributed/collectives.h>

namespace rush::distributed::detail {

const char* name_of(ReduceOp op);

/// Throws unless `op` means something for `dtype`.
void check_reducible(ScalarType dtype, ReduceOp op);

/// Combines `count` elements of each of `parts`, in their order, so whoever does it gets the same
/// bits. Narrow floats are rounded only once. `out` may be one of the parts.
void combine(std::span<const std::byte* const> parts, std::byte* out, int64_t count,
             ScalarType dtype, ReduceOp op);

}  // namespace rush::distributed::detail
