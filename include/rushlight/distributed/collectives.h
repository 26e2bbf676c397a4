#pragma once

// The collectives of `torch.distributed`. All members of a group make the same calls in the same
// order. Tensors may have any dtype and strides, autograd records nothing, and `src` and `dst` are
// ranks of the world.

#include <rushlight/distributed/process_group.h>
#include <rushlight/tensor.h>

namespace rush::distributed {
namespace detail {
class Progress;
}

/// For bools, SUM is "or" and PRODUCT is "and". AVG takes no integers.
enum class ReduceOp { SUM, AVG, PRODUCT, MIN, MAX, BAND, BOR, BXOR };

struct CallOptions {
  OptionalGroup group;
  /// Whether the call returns at once. Its tensors are then not to be touched before `Work::wait`.
  bool async_op = false;
};

/// A call that may still be under way.
class Work {
 public:
  /// One that is complete.
  Work() = default;
  explicit Work(std::shared_ptr<detail::Progress> progress) : progress_(std::move(progress)) {}

  bool is_completed() const;
  /// Throws what the call threw.
  void wait() const;
  /// Waits for an `irecv`, and tells who sent its tensor. It is -1 for other calls.
  int source_rank() const;

 private:
  std::shared_ptr<detail::Progress> progress_;
};

Work all_reduce(const Tensor& tensor, ReduceOp op = ReduceOp::SUM, const CallOptions& options = {});
/// Only the tensor of `dst` changes.
Work reduce(const Tensor& tensor, int dst, ReduceOp op = ReduceOp::SUM,
            const CallOptions& options = {});
Work broadcast(const Tensor& tensor, int src, const CallOptions& options = {});
Work barrier(const CallOptions& options = {});

// A list has a tensor for each member.

/// The tensors' sizes may differ between the ranks.
Work all_gather(TensorList outputs, const Tensor& input, const CallOptions& options = {});
/// `output` gets the elements of all inputs, one input after the other.
Work all_gather_into_tensor(const Tensor& output, const Tensor& input,
                            const CallOptions& options = {});
Work reduce_scatter(const Tensor& output, TensorList inputs, ReduceOp op = ReduceOp::SUM,
                    const CallOptions& options = {});
Work reduce_scatter_tensor(const Tensor& output, const Tensor& input, ReduceOp op = ReduceOp::SUM,
                           const CallOptions& options = {});

/// The list is empty on all ranks but the root.
Work gather(const Tensor& input, TensorList outputs, int dst, const CallOptions& options = {});
Work scatter(const Tensor& output, TensorList inputs, int src, const CallOptions& options = {});

Work all_to_all(TensorList outputs, TensorList inputs, const CallOptions& options = {});
/// The splits count along the first dimension. With none, it is divided evenly.
Work all_to_all_single(const Tensor& output, const Tensor& input,
                       IntArrayRef output_split_sizes = {}, IntArrayRef input_split_sizes = {},
                       const CallOptions& options = {});

struct MessageOptions {
  OptionalGroup group;
  /// From 0 to 32,767. A receive takes only a message with its tag.
  int tag = 0;
};

/// It may wait for the receiver, so two ranks that send to each other use `isend`.
void send(const Tensor& tensor, int dst, const MessageOptions& options = {});
Work isend(const Tensor& tensor, int dst, const MessageOptions& options = {});
/// With no `src`, any member may be the sender. Returns the sender.
int recv(const Tensor& tensor, std::optional<int> src = {}, const MessageOptions& options = {});
Work irecv(const Tensor& tensor, std::optional<int> src = {}, const MessageOptions& options = {});

}  // namespace rush::distributed
