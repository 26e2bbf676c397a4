#pragma once

#include <cuda_runtime.h>

#include <utility>

#include "backends/cuda/runtime/geometry.h"

namespace rush::cuda_backend {

/// Checks `geometry` against the device's limits, and lets `kernel` have its shared memory.
cudaLaunchConfig_t prepare_launch(const void* kernel, const Geometry& geometry);

/// Throws if the launch failed. With `CUDA_LAUNCH_BLOCKING=1` it also waits, and throws a fault.
void finish_launch(cudaError_t status);

/// Runs `kernel` on the current stream, unless the grid is empty.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), const Geometry& geometry, Arguments&&... arguments) {
  if (geometry.grid.x == 0 || geometry.grid.y == 0 || geometry.grid.z == 0) return;
  const cudaLaunchConfig_t config = prepare_launch(reinterpret_cast<const void*>(kernel), geometry);
  finish_launch(cudaLaunchKernelEx(&config, kernel, std::forward<Arguments>(arguments)...));
}

}  // namespace rush::cuda_backend
