#pragma once

#include <rushlight/distributed/collectives.h>

namespace rush::distributed::detail {

// These are collectives.

/// Throws on every member unless all have tensors of the same dtypes and sizes.
void check_same_tensors(TensorList tensors, const ProcessGroup& group);
/// Gives every member the first one's values. Autograd overlooks the writes.
void copy_from_first_rank(TensorList tensors, const ProcessGroup& group);

}  // namespace rush::distributed::detail
