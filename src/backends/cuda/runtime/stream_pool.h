#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <mutex>
#include <vector>

#include "core/accelerator.h"

namespace rush::cuda_backend {

/// Hands out a bounded set of streams in turn. None is ever destroyed, so a handle never dangles,
/// and the blocks that the allocator cached for it stay useful.
class StreamPool {
 public:
  cudaStream_t next(const std::function<cudaStream_t()>& create);
  bool holds(cudaStream_t stream);

 private:
  std::mutex mutex_;
  std::vector<cudaStream_t> streams_;
  size_t handed_out_ = 0;
};

/// On the current device. They do not wait for the default stream.
cudaStream_t next_pooled_stream(bool is_urgent);

/// One of the largest green context of the current device that has at most so many SMs.
ConfinedStream next_confined_stream(int most_multiprocessors);

}  // namespace rush::cuda_backend
