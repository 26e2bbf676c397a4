// Barriers, memory, errors, and the cache of pipelines.

#include <filesystem>
#include <fstream>
#include <thread>

#include <rushlight/rushlight.h>

#include "backends/vulkan/runtime/gpu.h"
#include "backends/vulkan/runtime/hazards.h"
#include "backends/vulkan/runtime/pipeline_cache_file.h"
#include "gpu/matches_cpu.h"
#include "support/errors.h"

namespace rush::testing {
namespace {

using vulkan_backend::Gpu;
using vulkan_backend::Hazards;
using vulkan_backend::Touch;

constexpr Touch reading(uintptr_t begin, uintptr_t end) { return {begin, end, false}; }
constexpr Touch writing(uintptr_t begin, uintptr_t end) { return {begin, end, true}; }

bool clash(Touch first, Touch second) {
  Hazards hazards;
  EXPECT_FALSE(hazards.needs_barrier_before(first));
  return hazards.needs_barrier_before(second);
}

// The validation layers miss a write after a write.
TEST(VulkanHazards, AnyOverlapWithAWriteNeedsABarrier) {
  EXPECT_TRUE(clash(writing(0, 8), reading(7, 9)));
  EXPECT_TRUE(clash(reading(4, 8), writing(0, 5)));
  EXPECT_TRUE(clash(writing(0, 8), writing(2, 3)));
  EXPECT_FALSE(clash(reading(0, 8), reading(0, 8)));
  EXPECT_FALSE(clash(writing(0, 8), writing(8, 16)));
}

TEST(VulkanHazards, ABarrierCoversAllThatCameBeforeIt) {
  Hazards hazards;
  hazards.needs_barrier_before(writing(0, 8));
  EXPECT_FALSE(hazards.needs_barrier_before(writing(8, 16)));
  EXPECT_TRUE(hazards.needs_barrier_before({reading(0, 8), writing(16, 24)}));
  EXPECT_FALSE(hazards.needs_barrier_before(reading(8, 16)));
  EXPECT_TRUE(hazards.needs_barrier_before(reading(16, 24)));
}

TEST(VulkanQueue, CallsGatherInOneSubmissionWithOnlyTheBarriersTheyNeed) {
  const Tensor a = ones({1000}, kVulkan);
  const Tensor b = ones({1000}, kVulkan);
  const auto barriers_of = [](const auto& work) {
    vulkan::synchronize();
    const vulkan::Counters before = vulkan::counters();
    work();
    vulkan::synchronize();
    EXPECT_EQ(vulkan::counters().submissions, before.submissions + 1);
    EXPECT_EQ(vulkan::counters().dispatches, before.dispatches + 2);
    return vulkan::counters().barriers - before.barriers;
  };
  const uint64_t apart = barriers_of([&] { a.neg_(), b.neg_(); });
  EXPECT_EQ(barriers_of([&] { a.neg_(), b.add_(a); }), apart + 1);
  EXPECT_EQ(barriers_of([&] { a.fill_(2), a.fill_(3); }), apart + 1);
  EXPECT_TRUE(is_close(a + b, full({1000}, 3.0), kExactly));
}

TEST(VulkanQueue, ThreadsShareIt) {
  std::vector<std::jthread> threads;
  for (int id = 0; id < 3; ++id) {
    threads.emplace_back([id] {
      Tensor total = zeros({300}, kVulkan);
      for (int i = 0; i < 50; ++i) total = total + full({300}, id).to(kVulkan);
      EXPECT_TRUE(is_close(total, full({300}, 50.0 * id), kExactly));
    });
  }
}

TEST(VulkanQueueDeathTest, ALostDeviceIsAnErrorInEveryLaterCall) {
  const auto lose_device = [] {
    const Tensor values = ones({4}, kVulkan);
    Gpu::current().driver.vkQueueSubmit = [](VkQueue, uint32_t, const VkSubmitInfo*, VkFence) {
      return VK_ERROR_DEVICE_LOST;
    };
    const bool are_errors = fails_with({"was lost"}, [&] { values.cpu(); }) &&
                            fails_with({"was lost"}, [&] { values.neg(); }) &&
                            fails_with({"was lost"}, [] { vulkan::synchronize(); });
    std::exit(are_errors ? 0 : 1);
  };
  EXPECT_EXIT(lose_device(), ::testing::ExitedWithCode(0), "");
}

TEST(VulkanFaults, ABadIndexIsAnErrorAtTheNextWaitAndWritesNothing) {
  const Tensor values = zeros({4}, kVulkan);
  const Tensor places = tensor_with({1, 4}, kLong).to(kVulkan);
  values.index_fill_(0, places, 7);
  EXPECT_TRUE(fails_with<IndexError>({"index 4", "size 4"}, [] { vulkan::synchronize(); }));
  EXPECT_TRUE(is_close(values, tensor_with({0, 7, 0, 0}), kExactly));
}

TEST(VulkanMemory, SmallTensorsShareBlocksAndTheCacheGoesBackOnRequest) {
  vulkan::empty_cache();
  const vulkan::MemoryStats before = vulkan::memory_stats();
  const uint64_t allocations = vulkan::counters().memory_allocations;
  {
    std::vector<Tensor> many(1000);
    for (Tensor& tensor : many) tensor = empty({256}, kVulkan);
    EXPECT_EQ(vulkan::memory_stats().allocated, before.allocated + size_t{1000} * 1024);
    EXPECT_LE(vulkan::counters().memory_allocations, allocations + 1);
  }
  EXPECT_EQ(vulkan::memory_stats().allocated, before.allocated);
  EXPECT_GT(vulkan::memory_stats().reserved, before.reserved);
  vulkan::empty_cache();
  EXPECT_EQ(vulkan::memory_stats().reserved, before.reserved);
}

TEST(VulkanMemory, RunningOutIsAnErrorAndDoesNoHarm) {
  EXPECT_TRUE(
      fails_with<OutOfMemoryError>({"out of memory"}, [] { empty({int64_t{1} << 40}, kVulkan); }));
  EXPECT_EQ(ones({3}, kVulkan).sum().item<float>(), 3);
}

TEST(VulkanDtypes, Float64WorksOrIsAnErrorWithItsRemedy) {
  const Tensor values = tensor_with({1 + 0x1p-40}, kDouble);
  if (vulkan::get_device_properties().has_float64) {
    EXPECT_EQ((values.to(kVulkan) - 1).item<double>(), 0x1p-40);
    return;
  }
  EXPECT_TRUE(fails_with({"float64", "to(kFloat)"}, [&] { values.to(kVulkan); }));
  EXPECT_TRUE(fails_with({"float64", "to(kFloat)"}, [] { ones({2}, kVulkan).to(kDouble); }));
  const Tensor table = ones({2, 4}, kVulkan);
  EXPECT_EQ(dropout(table, 0.5, true).remainder(2).sum().item<float>(), 0);
  embedding_renorm_(table, zeros({1}, kLong).to(kVulkan), 1, 2);
  EXPECT_TRUE(is_close(table.sum(1), tensor_with({2, 4})));
  EXPECT_EQ(values.to(kVulkan, kFloat).mul(0.5).item<double>(), 0.5);
}

TEST(VulkanPipelineCache, VersionOneReadsAndAnythingElseIsEmpty) {
  using vulkan_backend::read_pipeline_cache;
  const std::string sample = "tests/vulkan/samples/version_1.pipelines";
  EXPECT_EQ(read_pipeline_cache(sample), "a driver's bytes");

  const std::string path = ::testing::TempDir() + "rush_pipelines_" + std::to_string(getpid());
  EXPECT_EQ(read_pipeline_cache(path), "");
  vulkan_backend::write_pipeline_cache(path, std::string("two\0parts", 9));
  EXPECT_EQ(read_pipeline_cache(path).size(), 9);
  std::ofstream(path, std::ios::app) << "!";
  EXPECT_EQ(read_pipeline_cache(path), "");
  std::filesystem::resize_file(path, 5);
  EXPECT_EQ(read_pipeline_cache(path), "");
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace rush::testing
