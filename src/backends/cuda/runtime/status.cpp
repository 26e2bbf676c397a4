#include "backends/cuda/runtime/status.h"

#include "core/check.h"

namespace rush::cuda_backend {
namespace {

const char* remedy_for(cudaError_t status) {
  switch (status) {
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
      return " The back end has no code for this GPU: build it with a RUSH_CUDA_CODE that has.";
    case cudaErrorInitializationError:
      return " A process that was forked after its parent used CUDA cannot use it.";
    case cudaErrorIllegalAddress:
    case cudaErrorMisalignedAddress:
    case cudaErrorIllegalInstruction:
    case cudaErrorLaunchFailure:
      return " An earlier kernel failed, and this process can no longer use the device. Set "
             "CUDA_LAUNCH_BLOCKING=1 to find the call that launched it.";
    default:
      return "";
  }
}

}  // namespace

void fail_with_status(cudaError_t status, const char* what) {
  // Or the next library that looks would take this error for its own.
  cudaGetLastError();
  const std::string message = format_message("CUDA could not {}: {}.{}", what,
                                             cudaGetErrorString(status), remedy_for(status));
  if (status == cudaErrorMemoryAllocation) throw OutOfMemoryError(message);
  throw Error(message);
}

}  // namespace rush::cuda_backend
