#pragma once

#include <vector_types.h>

#include <cstddef>
#include <cstdint>

namespace rush::cuda_backend {

inline constexpr int kWarpSize = 32;
inline constexpr int kBlockThreads = 256;
inline constexpr int kMostBlockThreads = 1024;
inline constexpr int64_t kMostBlocksInX = (int64_t{1} << 31) - 1;
inline constexpr int64_t kMostBlocksInYOrZ = 65535;

struct Geometry {
  dim3 grid;
  dim3 block;
  size_t shared_bytes = 0;
};

struct DeviceLimits;

/// Throws if a device with these limits would refuse the launch.
void check_geometry(const Geometry& geometry, const DeviceLimits& limits);

/// How many blocks of `threads` fill such a device several times.
int64_t most_strided_blocks(int threads, const DeviceLimits& limits);

/// For a kernel whose blocks take `tasks` in a loop, `gridDim.x` apart: a block for each, up to as
/// many as fill the device several times. The grid has fewer than 2^27 threads.
Geometry block_stride_geometry(int64_t tasks, int threads = kBlockThreads, size_t shared_bytes = 0);

/// The same for a kernel whose threads take `items`, `gridDim.x * blockDim.x` apart.
inline Geometry grid_stride_geometry(int64_t items, int threads = kBlockThreads) {
  return block_stride_geometry(items / threads + (items % threads != 0 ? 1 : 0), threads);
}

}  // namespace rush::cuda_backend
