#pragma once

// Where a kernel runs. The caller of a kernel has made its tensors' device the current one.

#include <cuda_runtime_api.h>

#include <cstddef>

namespace rush::cuda_backend {

inline constexpr int kMostDevices = 64;

struct DeviceLimits {
  /// 80 for an A100, 90 for an H100.
  int compute_capability;
  int multiprocessors;
  int threads_per_multiprocessor;
  /// The most that a block may ask for. `launch` opts in to more than 48 KB by itself.
  size_t shared_bytes_per_block;
  size_t l2_cache_bytes;
};

/// Less than `kMostDevices`.
int current_device();

/// Those of the current device.
const DeviceLimits& device_limits();

/// The stream that this thread uses on the current device.
cudaStream_t current_stream();

/// Whether the current stream is being captured in a CUDA graph.
bool is_capturing();

/// Throws if it is. `what` completes "a CUDA graph cannot ...", as in "copy to the host".
void refuse_capture(const char* what);

/// Whether it is a green context's stream.
bool is_confined(cudaStream_t stream);

/// Waits for the current stream, and throws if a kernel recorded a fault.
void synchronize_stream();

/// While it lives, `stream` is this thread's stream on the device that was current at its start.
class StreamScope {
 public:
  explicit StreamScope(cudaStream_t stream);
  StreamScope(const StreamScope&) = delete;
  StreamScope& operator=(const StreamScope&) = delete;
  ~StreamScope();

 private:
  int device_;
  cudaStream_t previous_;
};

/// The place that holds this thread's stream on `device`.
cudaStream_t& stream_of_thread(int device);

}  // namespace rush::cuda_backend
