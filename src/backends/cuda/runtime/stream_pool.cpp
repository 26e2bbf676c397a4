#include "backends/cuda/runtime/stream_pool.h"

#include <algorithm>

#include "backends/cuda/runtime/status.h"
#include "backends/cuda/runtime/stream.h"

namespace rush::cuda_backend {

cudaStream_t StreamPool::next(const std::function<cudaStream_t()>& create) {
  // A device has no more queues than this.
  constexpr size_t kStreams = 32;
  const std::lock_guard lock(mutex_);
  if (streams_.size() < kStreams) streams_.push_back(create());
  return streams_[handed_out_++ % kStreams];
}

bool StreamPool::holds(cudaStream_t stream) {
  const std::lock_guard lock(mutex_);
  return std::find(streams_.begin(), streams_.end(), stream) != streams_.end();
}

cudaStream_t next_pooled_stream(bool is_urgent) {
  static auto* const pools = new StreamPool[kMostDevices][2];
  return pools[current_device()][is_urgent ? 1 : 0].next([is_urgent] {
    cudaStream_t stream = nullptr;
    check_status(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, is_urgent ? -1 : 0),
                 "create a stream");
    return stream;
  });
}

}  // namespace rush::cuda_backend
