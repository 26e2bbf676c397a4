#pragma once

#include "distributed/transport.h"

namespace rush::distributed::detail {

/// One rank with no others. What they would have sent is its own data where that fits, and else
/// zeros.
class FakeTransport final : public HostTransport {
 public:
  FakeTransport(int rank, int size) : rank_(rank), size_(size) {}

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  int local_rank() const override { return 0; }
  int local_size() const override { return size_; }

  void all_reduce(const Tensor&, ReduceOp) override {}
  void reduce(const Tensor&, ReduceOp, int) override {}
  void broadcast(const Tensor&, int) override {}
  void barrier() override {}
  void reduce_scatter(const Tensor& output, const Tensor& input, ReduceOp op) override;
  void all_gather(const Tensor& output, const Tensor& input) override;
  void exchange(std::span<const Message> sends, std::span<const Message> receives) override;

  std::unique_ptr<SymmetricBlock> allocate_symmetric(size_t bytes) override;
  std::unique_ptr<HostTransport> subgroup(const std::vector<int>& ranks) override;
  std::unique_ptr<Transfer> start_send(const Tensor& data, int peer, int tag) override;
  std::unique_ptr<Transfer> start_receive(const Tensor& data, std::optional<int> peer,
                                          int tag) override;

 private:
  int rank_;
  int size_;
};

}  // namespace rush::distributed::detail
