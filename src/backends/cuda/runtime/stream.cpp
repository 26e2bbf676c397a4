#include "backends/cuda/runtime/stream.h"

#include <mutex>
#include <utility>

#include "backends/cuda/runtime/faults.h"
#include "backends/cuda/runtime/status.h"
#include "core/check.h"

namespace rush::cuda_backend {
namespace {

thread_local cudaStream_t thread_streams[kMostDevices] = {};

DeviceLimits query_limits(int device) {
  const auto query = [device](cudaDeviceAttr attribute) {
    int value = 0;
    check_status(cudaDeviceGetAttribute(&value, attribute, device), "read a device's limits");
    return value;
  };
  return {
      .compute_capability =
          query(cudaDevAttrComputeCapabilityMajor) * 10 + query(cudaDevAttrComputeCapabilityMinor),
      .multiprocessors = query(cudaDevAttrMultiProcessorCount),
      .threads_per_multiprocessor = query(cudaDevAttrMaxThreadsPerMultiProcessor),
      .shared_bytes_per_block = static_cast<size_t>(query(cudaDevAttrMaxSharedMemoryPerBlockOptin)),
      .l2_cache_bytes = static_cast<size_t>(query(cudaDevAttrL2CacheSize))};
}

}  // namespace

int current_device() {
  int device = 0;
  check_status(cudaGetDevice(&device), "tell the current device");
  check(device < kMostDevices, "the current CUDA device is {}, but only the first {} can be used",
        device, kMostDevices);
  return device;
}

const DeviceLimits& device_limits() {
  static std::once_flag queried[kMostDevices];
  static DeviceLimits limits[kMostDevices];
  const int device = current_device();
  std::call_once(queried[device], [device] { limits[device] = query_limits(device); });
  return limits[device];
}

cudaStream_t& stream_of_thread(int device) { return thread_streams[device]; }

cudaStream_t current_stream() { return stream_of_thread(current_device()); }

bool is_capturing() {
  cudaStream_t stream = current_stream();
  // The default stream cannot be captured.
  if (stream == nullptr) return false;
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check_status(cudaStreamIsCapturing(stream, &status), "tell whether a stream is being captured");
  return status != cudaStreamCaptureStatusNone;
}

void refuse_capture(const char* what) { check(!is_capturing(), "a CUDA graph cannot {}", what); }

void synchronize_stream() {
  refuse_capture("wait for its own stream");
  check_status(cudaStreamSynchronize(current_stream()), "wait for a stream");
  throw_recorded_fault(current_device());
}

StreamScope::StreamScope(cudaStream_t stream)
    : device_(current_device()), previous_(std::exchange(stream_of_thread(device_), stream)) {}

StreamScope::~StreamScope() { stream_of_thread(device_) = previous_; }

}  // namespace rush::cuda_backend
