#include "distributed/nccl/communicator.h"

#include <rushlight/from_data.h>

#include "core/check.h"
#include "distributed/waiting.h"

namespace rush::distributed::detail {

void check_nccl(ncclResult_t result, const char* what) {
  if (result == ncclSuccess) return;
  fail_job(format_message("NCCL could not {}: {}. With NCCL_DEBUG=WARN it says why.", what,
                          ncclGetErrorString(result)));
}

NcclCommunicator::NcclCommunicator(HostTransport& host, DeviceIndex device, Timeout timeout)
    : host_(host), device_(device), timeout_(timeout) {
  const cuda::CUDAGuard guard(device);
  // It outlives a broadcast that times out.
  thread_local ncclUniqueId name;
  if (host.rank() == 0) check_nccl(ncclGetUniqueId(&name), "start");
  host.broadcast(from_blob(&name, {sizeof name}, kByte), 0);
  // NCCL would wait for ever for a rank that does not come.
  host.barrier();
  check_nccl(ncclCommInitRank(&handle_, host.size(), name, host.rank()), "connect the GPUs");
}

NcclCommunicator::~NcclCommunicator() {
  if (handle_ != nullptr) has_job_failed() ? ncclCommAbort(handle_) : ncclCommDestroy(handle_);
}

void NcclCommunicator::run(const char* what,
                           rush::detail::FunctionRef<ncclResult_t(cudaStream_t)> enqueue) try {
  const cuda::CUDAGuard guard(device_);
  const cuda::CUDAStream stream = cuda::getCurrentCUDAStream(device_);
  check_nccl(enqueue(stream), what);
  const auto is_done = [&] {
    ncclResult_t state = ncclSuccess;
    check_nccl(ncclCommGetAsyncError(handle_, &state), what);
    check_nccl(state, what);
    return stream.query();
  };
  wait_until(is_done, timeout_, [] { return std::string("the other ranks' GPUs"); });
} catch (const DistError&) {
  // Or its kernels would spin, and every later wait for the device with them.
  ncclCommAbort(std::exchange(handle_, nullptr));
  throw;
}

}  // namespace rush::distributed::detail
