#pragma once

#include "distributed/mpi/requests.h"

namespace rush::distributed::detail {

/// MPI moves bytes, and the arithmetic is ours: it knows no half types, and its sums may differ
/// from rank to rank.
class MpiTransport final : public HostTransport {
 public:
  /// A collective. It takes `handle` over, and `ranks` are those of the world.
  MpiTransport(MPI_Comm handle, const std::vector<int>& ranks, Timeout timeout);

  int rank() const override { return rank_; }
  int size() const override { return static_cast<int>(collectives_.ranks().size()); }
  int local_rank() const override { return local_rank_; }
  int local_size() const override { return local_size_; }

  void all_reduce(const Tensor& data, ReduceOp op) override;
  void reduce(const Tensor& data, ReduceOp op, int root) override;
  void reduce_scatter(const Tensor& output, const Tensor& input, ReduceOp op) override;
  void broadcast(const Tensor& data, int root) override;
  void all_gather(const Tensor& output, const Tensor& input) override;
  void exchange(std::span<const Message> sends, std::span<const Message> receives) override;
  void barrier() override;

  std::unique_ptr<SymmetricBlock> allocate_symmetric(size_t bytes) override;
  std::unique_ptr<HostTransport> subgroup(const std::vector<int>& ranks) override;
  std::unique_ptr<Transfer> start_send(const Tensor& data, int peer, int tag) override;
  std::unique_ptr<Transfer> start_receive(const Tensor& data, std::optional<int> peer,
                                          int tag) override;

 private:
  struct Reduction {
    ScalarType dtype;
    ReduceOp op;
    int tag;
  };

  template <class Body>
  void for_each_peer(const Body& body) const;
  size_t piece_bytes() const;
  std::byte* scratch_for(int rank) const;
  /// With no `root`, every rank gets the result.
  void reduce_to(Bytes data, const Reduction& reduction, std::optional<int> root);
  /// Each rank gets the combination of all ranks' `piece_for` it.
  void reduce_pieces(rush::detail::FunctionRef<Bytes(int)> piece_for, std::byte* out,
                     const Reduction& reduction);

  Communicator collectives_;
  /// The user's sends, whose tags are the user's.
  Communicator messages_;
  Timeout timeout_;
  int rank_ = 0;
  int local_rank_ = 0;
  int local_size_ = 1;
  Requests requests_{collectives_};
  /// A piece for each rank.
  std::unique_ptr<std::byte[]> scratch_;
};

}  // namespace rush::distributed::detail
