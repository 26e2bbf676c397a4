// The runtime's functions for kernels.

#include <algorithm>
#include <climits>
#include <map>
#include <utility>

#include "cuda/simulator/device_work.h"
#include "cuda/simulator/machine/block.h"
#include "cuda/simulator/machine/machine.h"
#include "cuda/simulator/machine/streams.h"

using namespace rush::simulator;

namespace {

// A kernel's attributes are its own on each device.
size_t& shared_bytes_allowed(const void* kernel) {
  static auto* const allowed = new std::map<std::pair<int, const void*>, size_t>;
  return allowed->try_emplace({current_device(), kernel}, kDefaultSharedBytes).first->second;
}

bool is_within(dim3 sizes, dim3 limits) {
  return sizes.x >= 1 && sizes.y >= 1 && sizes.z >= 1 && sizes.x <= limits.x &&
         sizes.y <= limits.y && sizes.z <= limits.z;
}

bool fits_device(dim3 grid, dim3 block) {
  return is_within(grid, {INT_MAX, kMostBlocksInYOrZ, kMostBlocksInYOrZ}) &&
         is_within(block, {kMostBlockThreads, kMostBlockThreads, kMostBlockDepth}) &&
         block.x * block.y * block.z <= kMostBlockThreads;
}

}  // namespace

cudaError_t rush::simulator::launch(const cudaLaunchConfig_t& config, const void* kernel,
                                    void (*run)(const void* kernel, const void* parameters),
                                    const void* parameters, size_t parameter_bytes) {
  return runtime_call([&] {
    if (!fits_device(config.gridDim, config.blockDim)) return cudaErrorInvalidConfiguration;
    if (config.dynamicSmemBytes > shared_bytes_allowed(kernel) ||
        parameter_bytes > kMostParameterBytes) {
      return cudaErrorInvalidValue;
    }
    const auto* first = static_cast<const std::byte*>(parameters);
    KernelRun kernel_run{.grid = config.gridDim,
                         .block = config.blockDim,
                         .shared_bytes = config.dynamicSmemBytes,
                         .kernel = kernel,
                         .run = run,
                         .parameters = {first, first + parameter_bytes},
                         .device = current_device(),
                         .multiprocessors = stream_of(config.stream).multiprocessors};
    return enqueue(config.stream, [kernel_run = std::move(kernel_run)] { run_kernel(kernel_run); });
  });
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return runtime_call([&] {
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
    if (value < 0 || static_cast<size_t>(value) > kMostSharedBytes) return cudaErrorInvalidValue;
    shared_bytes_allowed(kernel) = value;
    return cudaSuccess;
  });
}

// Only nvcc knows a kernel's registers and its static shared memory.
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  return runtime_call([&] {
    *attributes = {};
    attributes->maxThreadsPerBlock = kMostBlockThreads;
    attributes->maxDynamicSharedSizeBytes = static_cast<int>(shared_bytes_allowed(kernel));
    return cudaSuccess;
  });
}
