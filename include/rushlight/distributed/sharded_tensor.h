#pragma once

#include <rushlight/distributed/process_group.h>
#include <rushlight/nn/module.h>

namespace rush::distributed {

/// A dimension that the members of a group share out in order, as `chunk` would. The last ones
/// may get less, or nothing.
struct Split {
  ProcessGroup group;
  int64_t dim;
  /// Before it was split.
  int64_t size;

  /// Of the part that belongs to a rank of the group.
  int64_t start(int rank) const;
  int64_t length(int rank) const { return start(rank + 1) - start(rank); }
};

/// This rank's part of a tensor, and where it lies in the whole.
class ShardedTensor {
 public:
  /// Each split divides what the one before it left. With none, `local` is the whole.
  ShardedTensor(Tensor local, std::vector<Split> splits = {});

  const Tensor& to_local() const { return local_; }
  const std::vector<Split>& splits() const { return splits_; }
  /// Of the whole.
  std::vector<int64_t> sizes() const;
  std::vector<int64_t> offsets() const;
  /// A collective. The result has no history.
  Tensor full_tensor() const;

 private:
  Tensor local_;
  std::vector<Split> splits_;
};

using ShardedTensors = std::vector<std::pair<std::string, ShardedTensor>>;

/// A collective, which shares out the first rank's `tensor`. That of the others must be like it.
ShardedTensor shard_tensor(const Tensor& tensor, int64_t dim, const OptionalGroup& group = {});

/// A parameter with the splits that `fully_shard` or a parallel layer gave it, if any.
ShardedTensor as_sharded(const Tensor& parameter);
/// `as_sharded` of all that the module's `state_dict` has.
ShardedTensors sharded_state_dict(const nn::Module& module);

/// As that of `nn::utils`, but a collective: it finds the norm of the whole gradients.
double clip_grad_norm_(TensorList parameters, double max_norm, double norm_type = 2);

}  // namespace rush::distributed
