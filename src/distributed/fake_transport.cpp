#include "distributed/fake_transport.h"

#include <algorithm>

#include <rushlight/ops/empty.h>

namespace rush::distributed::detail {
namespace {

class DoneTransfer final : public Transfer {
 public:
  explicit DoneTransfer(int sender) : sender_(sender) {}
  bool is_done() override { return true; }
  int sender() const override { return sender_; }

 private:
  int sender_;
};

class LoneBlock final : public SymmetricBlock {
 public:
  explicit LoneBlock(size_t bytes) : memory_(empty({static_cast<int64_t>(bytes)}, kByte)) {}

  std::byte* address_of(int) const override { return static_cast<std::byte*>(memory_.data_ptr()); }
  void barrier() override {}
  void reduce(const Tensor& input, ReduceOp, const Tensor& out) override {
    if (out.defined()) out.copy_(input);
  }

 private:
  Tensor memory_;
};

}  // namespace

void FakeTransport::reduce_scatter(const Tensor& output, const Tensor& input, ReduceOp) {
  output.view(-1).copy_(input.view({size_, output.numel()})[rank_]);
}

void FakeTransport::all_gather(const Tensor& output, const Tensor& input) {
  output.view({size_, input.numel()}).copy_(input.view(-1));
}

void FakeTransport::exchange(std::span<const Message> sends, std::span<const Message> receives) {
  for (size_t i = 0; i < receives.size(); ++i) {
    const Tensor& room = receives[i].tensor;
    if (i < sends.size() && sends[i].tensor.sizes() == room.sizes()) {
      room.copy_(sends[i].tensor);
    } else {
      room.zero_();
    }
  }
}

std::unique_ptr<SymmetricBlock> FakeTransport::allocate_symmetric(size_t bytes) {
  return std::make_unique<LoneBlock>(bytes);
}

std::unique_ptr<HostTransport> FakeTransport::subgroup(const std::vector<int>& ranks) {
  const auto place = std::find(ranks.begin(), ranks.end(), rank_) - ranks.begin();
  return std::make_unique<FakeTransport>(static_cast<int>(place), static_cast<int>(ranks.size()));
}

std::unique_ptr<Transfer> FakeTransport::start_send(const Tensor&, int, int) {
  return std::make_unique<DoneTransfer>(rank_);
}

std::unique_ptr<Transfer> FakeTransport::start_receive(const Tensor& data, std::optional<int> peer,
                                                       int) {
  data.zero_();
  return std::make_unique<DoneTransfer>(peer.value_or((rank_ + 1) % size_));
}

}  // namespace rush::distributed::detail
