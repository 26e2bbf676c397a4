// What a program is told on a machine that lacks something. Each case runs in a process of its own.

#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>

#include <rushlight/cuda.h>
#include <rushlight/error.h>
#include <rushlight/ops/empty.h>

namespace rush {
namespace {

using ::testing::ExitedWithCode;

[[noreturn]] void ask_for_a_gpu_with(const char* variable, const char* value) {
  setenv(variable, value, /*replace=*/1);
  cuda::manual_seed(1);
  cuda::CUDACachingAllocator::emptyCache();
  try {
    empty({1}, kCUDA);
  } catch (const NotImplementedError& error) {
    std::fputs(error.what(), stderr);
  }
  std::_Exit(cuda::is_available() || cuda::device_count() != 0 ? 1 : 0);
}

TEST(MissingPartsDeathTest, TheLibrary) {
  EXPECT_EXIT(ask_for_a_gpu_with("RUSH_CUDA_LIBRARY", "no/such/file.so"), ExitedWithCode(0),
              "cuda: cannot load the library: no/such/file.so");
  EXPECT_EXIT(ask_for_a_gpu_with("RUSH_CUDA_LIBRARY", "libm.so.6"), ExitedWithCode(0),
              "no back end of Rushlight");
}

TEST(MissingPartsDeathTest, TheDriver) {
  EXPECT_EXIT(ask_for_a_gpu_with("RUSH_SIMULATOR_DRIVER", "0"), ExitedWithCode(0),
              "driver is missing");
}

TEST(MissingPartsDeathTest, ADevice) {
  EXPECT_EXIT(ask_for_a_gpu_with("RUSH_SIMULATOR_DEVICES", "0"), ExitedWithCode(0),
              "device is missing");
}

[[noreturn]] void ask_for_a_green_context_with(const char* driver) {
  setenv("RUSH_SIMULATOR_DRIVER", driver, /*replace=*/1);
  try {
    const cuda::GreenContext context(8);
  } catch (const NotImplementedError& error) {
    std::fputs(error.what(), stderr);
  }
  std::_Exit(0);
}

TEST(MissingPartsDeathTest, ADriverThatIsNewEnough) {
  EXPECT_EXIT(ask_for_a_gpu_with("RUSH_SIMULATOR_DRIVER", "11080"), ExitedWithCode(0),
              "driver is too old: it is for CUDA 11.8");
  EXPECT_EXIT(ask_for_a_green_context_with("12030"), ExitedWithCode(0),
              "green contexts need a driver for CUDA 12.8 or later, but this one is for 12.3");
}

}  // namespace
}  // namespace rush
