#pragma once

// What nvcc adds to C++, for g++. The build puts this header before the first line of each .cu
// file.

#ifdef __clang__
#define __shared__ static
#else
// shared_memory.ld gathers the variables that have this attribute.
#define __shared__ __attribute__((noinit)) static
#endif
#define __launch_bounds__(...)

// The toolkit's template passes the arguments without their types, which only nvcc's tables know.
#define cudaLaunchKernelEx toolkit_launch_kernel
#include <cuda_runtime.h>
#undef cudaLaunchKernelEx

#include <type_traits>

#include "cuda/simulator/language/atomics.h"
#include "cuda/simulator/language/bits.h"
#include "cuda/simulator/language/collectives.h"
#include "cuda/simulator/language/device_math.h"
#include "cuda/simulator/language/threads.h"

template <class... Parameters>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               std::type_identity_t<Parameters>... arguments) {
  static_assert(!(std::is_reference_v<Parameters> || ...), "a kernel takes its arguments by value");
  const auto call = [kernel, arguments...] { kernel(arguments...); };
  const auto run = [](const void*, const void* copy) { (*static_cast<decltype(&call)>(copy))(); };
  return rush::simulator::launch(*config, reinterpret_cast<const void*>(kernel), run, &call,
                                 sizeof(call));
}
