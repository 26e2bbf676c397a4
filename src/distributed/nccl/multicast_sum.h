#pragma once

#include <nccl.h>

#include <cstddef>

struct ncclDevComm;

namespace rush::distributed::detail {

/// Each has a barrier of its own with the same block on the other GPUs.
inline constexpr int kMulticastBlocks = 16;
inline constexpr size_t kMulticastPackBytes = 16;

enum class MulticastType { Float32, Float16, BFloat16 };

/// The sum over all ranks of a range of their window. Everything is aligned to packs.
struct MulticastSum {
  ncclWindow_t window;
  size_t offset;
  size_t bytes;
  MulticastType type;
  /// Null unless this rank is a root.
  void* out = nullptr;
};

/// Every rank calls it.
ncclResult_t launch_multicast_sum(const ncclDevComm& group, const MulticastSum& sum,
                                  cudaStream_t stream);

}  // namespace rush::distributed::detail
