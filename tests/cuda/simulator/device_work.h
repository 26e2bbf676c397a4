#pragma once

// What the stand-ins of NVIDIA's libraries need from the simulated runtime.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <string>

namespace rush::simulator {

/// Runs `work` in the order of `stream`, or records it if that stream is being captured, so it must
/// hold its arguments by value. Device memory can be touched only from there.
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);

/// Whether the current device can address all of these bytes.
bool is_device_memory(const void* data, size_t bytes);

bool is_capturing(cudaStream_t stream);

/// For what a GPU would answer with a fault, a hang or a wrong result: prints why, and aborts.
[[noreturn]] void fail(const std::string& reason);

/// Checks a launch against the device's limits, and enqueues it. Each of its threads calls `run`
/// with a copy of `parameters`. `kernel` is the address of the `__global__` function.
cudaError_t launch(const cudaLaunchConfig_t& config, const void* kernel,
                   void (*run)(const void* kernel, const void* parameters), const void* parameters,
                   size_t parameter_bytes);

}  // namespace rush::simulator
