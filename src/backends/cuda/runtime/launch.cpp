#include "backends/cuda/runtime/launch.h"

#include <map>
#include <mutex>

#include "backends/cuda/runtime/status.h"
#include "backends/cuda/runtime/stream.h"
#include "core/os/process.h"

namespace rush::cuda_backend {
namespace {

// A kernel gets 48 KB unasked, less what it declares itself. None of ours declares over 32 KB.
constexpr size_t kSharedBytesUnasked = size_t{16} << 10;

// The allowance only grows, so that no thread lowers it under another's launch.
void allow_shared_bytes(const void* kernel, size_t bytes) {
  static std::mutex mutex;
  static auto& allowances = *new std::map<std::pair<int, const void*>, size_t>;
  const std::lock_guard lock(mutex);
  size_t& allowed = allowances[{current_device(), kernel}];
  if (bytes <= allowed) return;
  check_status(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    static_cast<int>(bytes)),
               "give a kernel its shared memory");
  allowed = bytes;
}

}  // namespace

cudaLaunchConfig_t prepare_launch(const void* kernel, const Geometry& geometry) {
  check_geometry(geometry, device_limits());
  if (geometry.shared_bytes > kSharedBytesUnasked) {
    allow_shared_bytes(kernel, geometry.shared_bytes);
  }
  return {.gridDim = geometry.grid,
          .blockDim = geometry.block,
          .dynamicSmemBytes = geometry.shared_bytes,
          .stream = current_stream()};
}

void finish_launch(cudaError_t status) {
  static const bool is_blocking = os::environment("CUDA_LAUNCH_BLOCKING") == "1";
  check_status(status, "launch a kernel");
  if (is_blocking && !is_capturing()) synchronize_stream();
}

}  // namespace rush::cuda_backend
