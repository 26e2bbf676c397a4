#pragma once

#include <rushlight/distributed/sharded_tensor.h>

namespace rush::distributed::detail {

/// A view of this rank's part.
Tensor own_part(const Tensor& whole, const Split& split);
/// A collective, which puts the parts together. The result has no history.
Tensor join_parts(const Tensor& part, const Split& split);

/// What made a parameter a shard.
enum class Sharder { TensorParallel, FullySharded };

/// Leaves only this rank's part in `parameter`, which remembers that for `as_sharded`.
void shard_parameter(const Tensor& parameter, const Split& split, Sharder sharder);
bool is_fully_sharded(const Tensor& parameter);

}  // namespace rush::distributed::detail
