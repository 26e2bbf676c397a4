// The build defines RUSH_BACK_END_FILE, and RUSH_SIMULATED as true or false.

#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstdlib>

#include "gpu/matches_cpu.h"

const rush::DeviceType rush::testing::kGpu = kCUDA;
bool rush::testing::is_simulated() { return RUSH_SIMULATED; }

int main(int argc, char** argv) {
  // The program is linked to this file too, so both see the same back end.
  setenv("RUSH_CUDA_LIBRARY", RUSH_BACK_END_FILE, /*replace=*/1);
  // A cache would hide overruns from AddressSanitizer and compute-sanitizer.
  setenv("PYTORCH_NO_CUDA_MEMORY_CACHING", "1", /*replace=*/0);
  testing::InitGoogleTest(&argc, argv);
  // A process cannot use CUDA after a fork, so death tests start the program anew.
  GTEST_FLAG_SET(death_test_style, "threadsafe");

  const bool needs_gpu = !rush::testing::is_simulated() && !GTEST_FLAG_GET(list_tests);
  int count = 0;
  if (const cudaError_t status = needs_gpu ? cudaGetDeviceCount(&count) : cudaSuccess;
      status != cudaSuccess) {
    constexpr int kSkipped = 77;
    std::printf("Skipped, as these tests need a GPU: %s\n", cudaGetErrorString(status));
    return kSkipped;
  }
  return RUN_ALL_TESTS();
}
