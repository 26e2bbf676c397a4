#pragma once

// What the stand-ins of NVIDIA's libraries need from the simulated runtime.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <string>

#include "cuda/simulator/language/threads.h"

namespace rush::simulator {

/// Runs `work` in the order of `stream`, or records it if that stream is being captured, so it must
/// hold its arguments by value. Device memory can be touched only from there.
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);

/// Whether the current device can address all of these bytes.
bool is_device_memory(const void* data, size_t bytes);

bool is_capturing(cudaStream_t stream);

/// For what a GPU would answer with a fault, a hang or a wrong result: prints why, and aborts.
[[noreturn]] void fail(const std::string& reason);

}  // namespace rush::simulator
