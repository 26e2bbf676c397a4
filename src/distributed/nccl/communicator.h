#pragma once

#include <nccl.h>

#include <rushlight/cuda.h>

#include "distributed/transport.h"

namespace rush::distributed::detail {

/// The job fails unless `result` is a success. `what` completes "NCCL could not ...".
void check_nccl(ncclResult_t result, const char* what);

/// The GPUs of a group's members.
class NcclCommunicator {
 public:
  /// A collective.
  NcclCommunicator(HostTransport& host, DeviceIndex device, Timeout timeout);
  NcclCommunicator(const NcclCommunicator&) = delete;
  NcclCommunicator& operator=(const NcclCommunicator&) = delete;
  ~NcclCommunicator();

  ncclComm_t get() const { return handle_; }
  HostTransport& host() const { return host_; }
  DeviceIndex device() const { return device_; }

  /// Lets `enqueue` give the current stream its work, and waits for that.
  void run(const char* what, rush::detail::FunctionRef<ncclResult_t(cudaStream_t)> enqueue);

 private:
  HostTransport& host_;
  DeviceIndex device_;
  Timeout timeout_;
  /// Null after a failure.
  ncclComm_t handle_ = nullptr;
};

}  // namespace rush::distributed::detail
