#pragma once

// Linear layers whose weight the ranks share out. Each takes its values from the first rank's
// `whole` layer. All ranks run the same batch, and find the same loss.

#include <rushlight/distributed/sharded_tensor.h>
#include <rushlight/nn/linear.h>

namespace rush::distributed {

struct ColumnParallelOptions {
  OptionalGroup group;
  /// Whether every rank gets all the output features, and not only its own.
  bool gather_output = false;
};

/// Each rank computes some of the output features.
class ColumnParallelLinearImpl : public nn::Module {
 public:
  explicit ColumnParallelLinearImpl(const nn::Linear& whole,
                                    const ColumnParallelOptions& options = {});
  Tensor forward(const Tensor& input);

  Tensor weight;
  Tensor bias;

 private:
  Split outputs_;
  bool gathers_output_;
};
RUSH_MODULE(ColumnParallelLinear);

struct RowParallelOptions {
  OptionalGroup group;
  /// Whether the input has only this rank's features, as a `ColumnParallelLinear` leaves them.
  bool input_is_parallel = true;
};

/// Each rank takes some of the input features, and all get the whole result.
class RowParallelLinearImpl : public nn::Module {
 public:
  explicit RowParallelLinearImpl(const nn::Linear& whole, const RowParallelOptions& options = {});
  Tensor forward(const Tensor& input);

  Tensor weight;
  Tensor bias;

 private:
  Split inputs_;
  bool input_is_parallel_;
};
RUSH_MODULE(RowParallelLinear);

}  // namespace rush::distributed
