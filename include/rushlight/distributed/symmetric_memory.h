#pragma once

// Tensors that all ranks of one host can address. Here a rank is one of the tensor's group.

#include <rushlight/distributed/collectives.h>

namespace rush::distributed::symmetric_memory {

/// Every member calls it, with the same sizes and dtype, and gets a tensor of its own. The memory
/// returns to the system in a later call, once all members have let go of it.
Tensor empty(IntArrayRef sizes, TensorOptions options = {}, const OptionalGroup& group = {});

// `tensor` and `input` come from `empty`, or are the same view of that on every rank.

ProcessGroup group_of(const Tensor& tensor);
/// What `tensor` is on `rank`. It is only for the CPU.
Tensor get_buffer(const Tensor& tensor, int rank);
/// Returns once all members have called it. Each then sees what the others wrote before.
void barrier(const Tensor& tensor);

/// Every member calls it, and `root` alone combines all their inputs into `out`. Another rank's
/// `out` is not touched, and may be undefined. Ranks may name different roots.
void reduce(const Tensor& input, ReduceOp op, int root, const Tensor& out);
/// `reduce`, with each rank as its own root.
Tensor one_shot_all_reduce(const Tensor& input, ReduceOp op = ReduceOp::SUM);

}  // namespace rush::distributed::symmetric_memory
