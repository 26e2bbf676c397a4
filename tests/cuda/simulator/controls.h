#pragma once

// What the simulated machine is like. Two variables are read at the first call of the runtime:
//   RUSH_SIMULATOR_DRIVER    the driver's version, such as 12030, or 0 for no driver
//   RUSH_SIMULATOR_DEVICES   how many devices there are, from 0 to 2

#include <cstddef>

namespace rush::simulator {

// An A100's limits, with fewer multiprocessors so that grid-stride loops wrap at small sizes.
inline constexpr int kMostDevices = 2;
inline constexpr int kMultiprocessors = 16;
inline constexpr size_t kDeviceBytes = size_t{1} << 30;
inline constexpr int kMostBlockThreads = 1024;
inline constexpr int kMostBlockDepth = 64;
inline constexpr int kMostBlocksInYOrZ = 65535;
inline constexpr int kThreadsPerMultiprocessor = 2048;
inline constexpr size_t kDefaultSharedBytes = size_t{48} << 10;
inline constexpr size_t kMostSharedBytes = size_t{163} << 10;
inline constexpr size_t kMostParameterBytes = 32764;

/// How much each device can allocate in all, up to `kDeviceBytes`.
void set_memory_limit(size_t bytes);

/// The bytes that `cudaMalloc` has given on `device`, and `cudaFree` has not taken back.
size_t allocated_bytes(int device);

}  // namespace rush::simulator
