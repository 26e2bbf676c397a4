#include <cstdio>
#include <cstdlib>

#include <rushlight/error.h>
#include <rushlight/vulkan.h>

#include "gpu/matches_cpu.h"

const rush::DeviceType rush::testing::kGpu = kVulkan;

bool rush::testing::is_simulated() {
  return vulkan::get_device_properties().name.starts_with("llvmpipe");
}

// A device stays open until the process ends, so its driver frees nothing.
extern "C" const char* __lsan_default_suppressions() {
  return "leak:libvulkan_\nleak:libVkLayer_\nleak:libLLVM";
}

namespace {

class Checks final : public testing::EmptyTestEventListener {
  // The tests that CUDA shares also try calls that Vulkan leaves to the CPU.
  void OnTestStart(const testing::TestInfo& test) override {
    rush::vulkan::allow_cpu_fallback(
        !std::string_view(test.test_suite_name()).starts_with("Vulkan"));
  }

  // A wait throws any message of the validation layers.
  void OnTestEnd(const testing::TestInfo& /*test*/) override {
    EXPECT_NO_THROW(rush::vulkan::synchronize());
  }
};

}  // namespace

int main(int argc, char** argv) {
  setenv("RUSH_VULKAN_VALIDATE", "1", /*replace=*/0);
  setenv("RUSH_VULKAN_CACHE", "0", /*replace=*/0);
  testing::InitGoogleTest(&argc, argv);
  // A process cannot use Vulkan after a fork, so death tests start the program anew.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  try {
    if (!GTEST_FLAG_GET(list_tests)) rush::vulkan::synchronize();
  } catch (const rush::Error& error) {
    constexpr int kSkipped = 77;
    std::printf("Skipped, as these tests need a Vulkan device: %s\n", error.what());
    return kSkipped;
  }
  testing::UnitTest::GetInstance()->listeners().Append(new Checks);
  return RUN_ALL_TESTS();
}
