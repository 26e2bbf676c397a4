#include "backends/cuda/runtime/geometry.h"

#include <algorithm>

#include "backends/cuda/runtime/stream.h"
#include "core/check.h"

namespace rush::cuda_backend {

void check_geometry(const Geometry& geometry, const DeviceLimits& limits) {
  constexpr unsigned kMostThreadsInZ = 64;
  const auto& [grid, block, shared_bytes] = geometry;
  check(grid.x <= kMostBlocksInX && grid.y <= kMostBlocksInYOrZ && grid.z <= kMostBlocksInYOrZ,
        "a grid of {} x {} x {} blocks is more than CUDA can launch. Use smaller tensors.", grid.x,
        grid.y, grid.z);
  const double threads = static_cast<double>(block.x) * block.y * block.z;
  check(threads >= 1 && threads <= kMostBlockThreads && block.z <= kMostThreadsInZ,
        "CUDA cannot launch a block of {} x {} x {} threads", block.x, block.y, block.z);
  check(shared_bytes <= limits.shared_bytes_per_block,
        "a kernel needs {} bytes of shared memory, but this device has {} for a block",
        shared_bytes, limits.shared_bytes_per_block);
}

int64_t most_strided_blocks(int threads, const DeviceLimits& limits) {
  // With several rounds, a multiprocessor that finishes early finds more to do.
  constexpr int64_t kRounds = 4;
  constexpr int64_t kMostGridThreads = (int64_t{1} << 27) - 1;
  constexpr int kMostResidentBlocks = 32;
  const int resident =
      std::clamp(limits.threads_per_multiprocessor / threads, 1, kMostResidentBlocks);
  return std::min(kRounds * resident * limits.multiprocessors, kMostGridThreads / threads);
}

Geometry block_stride_geometry(int64_t tasks, int threads, size_t shared_bytes) {
  const int64_t blocks = std::min(tasks, most_strided_blocks(threads, device_limits()));
  return {dim3(static_cast<unsigned>(blocks)), dim3(static_cast<unsigned>(threads)), shared_bytes};
}

}  // namespace rush::cuda_backend
