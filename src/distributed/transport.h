#pragma once

// What carries a group's tensors. Here a rank is one of the group, and a tensor is plain and
// contiguous. Every call returns when it is done, and throws a `DistError` if that takes too long.

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <rushlight/detail/function_ref.h>
#include <rushlight/distributed/collectives.h>

namespace rush::distributed::detail {

using Timeout = std::chrono::milliseconds;

/// Raise it with any change to this file. The libraries for MPI and NCCL export theirs.
inline constexpr int kTransportVersion = 1;

struct Message {
  int peer;
  Tensor tensor;
};

/// Memory of one size on each rank, which all can address. Destroying it is a collective.
class SymmetricBlock {
 public:
  virtual ~SymmetricBlock() = default;

  /// Null if only a device's kernels can reach it.
  virtual std::byte* address_of(int rank) const = 0;
  virtual void barrier() = 0;
  /// `input` has any strides, and lies in this rank's part. `out` is undefined unless this rank is
  /// a root, and else lies apart from the block.
  virtual void reduce(const Tensor& input, ReduceOp op, const Tensor& out) = 0;

  /// What `tensor`, which lies in the part of rank `own`, is on `rank`. It holds `owner` alive.
  Tensor counterpart(const Tensor& tensor, int own, int rank,
                     std::shared_ptr<const void> owner = {}) const;
};

class Transport {
 public:
  virtual ~Transport() = default;

  virtual void all_reduce(const Tensor& data, ReduceOp op) = 0;
  virtual void reduce(const Tensor& data, ReduceOp op, int root) = 0;
  virtual void reduce_scatter(const Tensor& output, const Tensor& input, ReduceOp op) = 0;
  virtual void broadcast(const Tensor& data, int root) = 0;
  virtual void all_gather(const Tensor& output, const Tensor& input) = 0;
  /// No message is to or from this rank itself.
  virtual void exchange(std::span<const Message> sends, std::span<const Message> receives) = 0;
  virtual std::unique_ptr<SymmetricBlock> allocate_symmetric(size_t bytes) = 0;
};

/// A message that is under way.
class Transfer {
 public:
  virtual ~Transfer() = default;

  /// It also moves the message on.
  virtual bool is_done() = 0;
  /// Of a receive that is done.
  virtual int sender() const = 0;
};

/// The transport of CPU tensors, which also knows the job.
class HostTransport : public Transport {
 public:
  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// Among the members on this host.
  virtual int local_rank() const = 0;
  virtual int local_size() const = 0;

  virtual void barrier() = 0;
  /// Just those `ranks` call it, and all of them are known to be about to.
  virtual std::unique_ptr<HostTransport> subgroup(const std::vector<int>& ranks) = 0;

  // These two return at once, and may be called during a collective.
  virtual std::unique_ptr<Transfer> start_send(const Tensor& data, int peer, int tag) = 0;
  virtual std::unique_ptr<Transfer> start_receive(const Tensor& data, std::optional<int> peer,
                                                  int tag) = 0;
};

}  // namespace rush::distributed::detail
