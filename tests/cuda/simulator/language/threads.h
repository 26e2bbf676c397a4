#pragma once

// Where a thread is, and the calls through which it meets the simulator.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

// One thread runs at a time, and the simulator sets these whenever it changes to another.
inline uint3 threadIdx;
inline uint3 blockIdx;
inline dim3 blockDim;
inline dim3 gridDim;
inline constexpr int warpSize = 32;

namespace rush::simulator {

/// Checks a launch against the device's limits, and enqueues it. Each of its threads calls `run`
/// with a copy of `parameters`. `kernel` is the address of the `__global__` function.
cudaError_t launch(const cudaLaunchConfig_t& config, const void* kernel,
                   void (*run)(const void* kernel, const void* parameters), const void* parameters,
                   size_t parameter_bytes);

struct SourceLine {
  const char* file;
  int line;

  static constexpr SourceLine of_caller(const char* file = __builtin_FILE(),
                                        int line = __builtin_LINE()) {
    return {file, line};
  }
};

struct BarrierVotes {
  int yes;
  int no;
};

/// Waits for all the block's threads that have not returned. They must come to the same line.
BarrierVotes meet_block(bool vote, SourceLine where);

enum class WarpCall : uint8_t { Sync, Ballot, Index, Up, Down, Xor };

/// Waits for the lanes in `mask` that have not returned, which must make the same kind of call. A
/// ballot gives a bit for each nonzero `value`. A shuffle gives the `value` of the lane that
/// `operand` and `width` pick, or garbage if that lane takes no part.
uint64_t meet_warp(WarpCall call, unsigned mask, uint64_t value = 0, int operand = 0,
                   int width = warpSize);

int current_lane();

/// The multiprocessor that runs the block, as `%smid` gives it.
unsigned current_multiprocessor();

void* dynamic_shared_memory();

/// Checks the target of an atomic operation, which is no race.
void check_atomic(const void* address, size_t bytes);

[[noreturn]] void trap();

}  // namespace rush::simulator

[[noreturn]] inline void __trap() { rush::simulator::trap(); }
