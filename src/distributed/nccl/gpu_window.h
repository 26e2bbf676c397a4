#pragma once

#include "distributed/nccl/communicator.h"

struct ncclDevComm;

namespace rush::distributed::detail {

/// What a kernel needs to read from all of a group's GPUs at once, if they can do that.
class Multicast {
 public:
  /// A collective.
  explicit Multicast(NcclCommunicator& nccl);
  Multicast(const Multicast&) = delete;
  Multicast& operator=(const Multicast&) = delete;
  ~Multicast();

  /// Null if the GPUs cannot.
  const ncclDevComm* get() const { return on_device_.get(); }

 private:
  NcclCommunicator& nccl_;
  std::unique_ptr<ncclDevComm> on_device_;
};

/// A collective. The block is not used once its arguments are gone.
std::unique_ptr<SymmetricBlock> make_gpu_window(Transport& transport, NcclCommunicator& nccl,
                                                const Multicast& multicast, size_t bytes);

}  // namespace rush::distributed::detail
