#pragma once

// The shards of many parameters travel in one collective for each dtype. A rank's share of each is
// padded to the length of the first rank's.

#include <rushlight/distributed/sharded_tensor.h>

namespace rush::distributed::detail {

struct RowShard {
  /// This rank's rows. A 0-d parameter is whole on every rank.
  Tensor parameter;
  /// Of the whole.
  DimVector sizes;
};

/// Each result has memory of its own.
std::vector<Tensor> gather_rows(ArrayRef<RowShard> shards, const ProcessGroup& group);

/// From this rank's whole gradients to its rows of their mean over the ranks. A result is undefined
/// if its parameter is frozen, or all ranks' gradients are undefined.
std::vector<Tensor> average_rows(ArrayRef<RowShard> shards, TensorList gradients,
                                 const ProcessGroup& group);

}  // namespace rush::distributed::detail
