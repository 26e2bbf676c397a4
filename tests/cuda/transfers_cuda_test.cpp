// Copies between devices, pinned memory, and the allocator on a device.

#include <sstream>

#include <rushlight/cuda.h>
#include <rushlight/ops/empty.h>
#include <rushlight/ops/full.h>
#include <rushlight/ops/zeros.h>

#include "core/accelerator.h"
#include "core/caching_allocator.h"
#include "cuda/matches_cpu.h"
#include "support/errors.h"

namespace rush::testing {
namespace {

using Layout = Tensor (*)(const Tensor&);

// Each takes a [6, 10] tensor, and gives a view of sizes [3, 5] or one that broadcasts to them.
const Layout kTargetLayouts[] = {
    [](const Tensor& all) { return all.flatten().narrow(0, 1, 15).view({3, 5}); },
    [](const Tensor& all) { return all.flatten().narrow(0, 0, 15).view({5, 3}).t(); },
    [](const Tensor& all) { return all.slice(0, 0, 6, 2).slice(1, 1, 10, 2); },
};
const Layout kBroadcastLayouts[] = {
    [](const Tensor& all) { return all[2].narrow(0, 0, 5); },
    [](const Tensor& all) { return all[1].narrow(0, 0, 3).unsqueeze(1).expand({3, 5}); },
    [](const Tensor& all) { return all[4][4]; },
};

void expect_copies_match(Device to, Device from) {
  std::vector<Layout> sources(std::begin(kTargetLayouts), std::end(kTargetLayouts));
  sources.insert(sources.end(), std::begin(kBroadcastLayouts), std::end(kBroadcastLayouts));
  const Tensor values = random_tensor({6, 10});
  for (const Layout target_layout : kTargetLayouts) {
    for (const Layout source_layout : sources) {
      for (const ScalarType dtype : {kFloat, kHalf, kLong}) {
        const Tensor expected = zeros({6, 10}, dtype);
        const Tensor actual = expected.to(to, dtype, false, /*copy=*/true);
        target_layout(expected).copy_(source_layout(values));
        target_layout(actual).copy_(source_layout(values.to(from)));
        EXPECT_TRUE(is_close(actual, expected, kExactly));
      }
    }
  }
}

TEST(CudaTransfers, AnyLayoutGoesToADevice) { expect_copies_match(kCUDA, kCPU); }

TEST(CudaTransfers, AnyLayoutComesBack) { expect_copies_match(kCPU, kCUDA); }

TEST(CudaTransfers, AnyLayoutGoesToAPeer) {
  if (cuda::device_count() < 2) GTEST_SKIP() << "It needs two devices.";
  expect_copies_match({kCUDA, 1}, {kCUDA, 0});
}

TEST(CudaTransfers, APeerCopyKeepsItsPlaceInBothStreams) {
  if (cuda::device_count() < 2) GTEST_SKIP() << "It needs two devices.";
  const cuda::CUDAStreamGuard on_second(cuda::getStreamFromPool(false, 1));
  const cuda::CUDAStreamGuard on_first(cuda::getStreamFromPool(false, 0));
  const Tensor source = full({64}, 3, Device(kCUDA, 0));
  const Tensor target = full({64}, -1, Device(kCUDA, 1));
  EXPECT_TRUE(is_close(target.copy_(source).add_(1), full({64}, 4)));
}

TEST(CudaTransfers, EveryKindOfElementSurvivesTheTrip) {
  for (const ScalarType dtype : {kBool, kBFloat16, kUInt64, kFloat8_e5m2, kComplexDouble}) {
    const Tensor values = random_tensor({4}, kFloat, 0, 9).to(dtype);
    EXPECT_TRUE(values.cuda().cpu().view(kByte).equal(values.view(kByte)));
    EXPECT_EQ(values[1].cuda().item<double>(), values[1].item<double>());
  }
  EXPECT_EQ(empty({0, 3}).cuda().cpu().sizes(), IntArrayRef({0, 3}));
  EXPECT_TRUE(fails_with({"meta"}, [] { empty({2}, kCUDA).copy_(empty({2}, kMeta)); }));
}

TEST(CudaTransfers, GrowingATensorKeepsItsElements) {
  const Tensor values = random_tensor({7});
  EXPECT_TRUE(is_close(values.cuda().resize_({500}).narrow(0, 0, 7), values, kExactly));
}

TEST(CudaTransfers, ATensorPrintsWithItsDevice) {
  std::ostringstream text;
  text << tensor_with({1, 2}, kLong).cuda();
  EXPECT_EQ(text.str(), "tensor([1, 2], device=cuda:0)");
}

TEST(PinnedMemory, IsACopyInTheSameLayout) {
  const Tensor values = column_major(random_tensor({3, 4}));
  const Tensor pinned = cuda::pin_memory(values);
  EXPECT_FALSE(cuda::is_pinned(values));
  EXPECT_TRUE(cuda::is_pinned(pinned[2]));
  EXPECT_EQ(pinned.strides(), values.strides());
  EXPECT_TRUE(pinned.equal(values));
  EXPECT_TRUE(cuda::pin_memory(pinned).is_same(pinned));
  EXPECT_TRUE(cuda::is_pinned(pinned.resize_({1000})));
  EXPECT_TRUE(fails_with({"cuda:0"}, [&] { cuda::pin_memory(values.cuda()); }));
}

TEST(PinnedMemory, MayBeFreedBeforeItsCopyIsDone) {
  const Tensor values = random_tensor({300});
  const Tensor arrived = cuda::pin_memory(values).to(kCUDA, /*non_blocking=*/true);
  const Tensor back = cuda::pin_memory(zeros({300}));
  back.copy_(arrived, /*non_blocking=*/true);
  cuda::synchronize();
  EXPECT_TRUE(back.equal(values));
}

TEST(PinnedMemory, OtherMemoryMayChangeAsSoonAsACopyReturns) {
  const Tensor values = full({300}, 1.0);
  const Tensor arrived = values.to(kCUDA, /*non_blocking=*/true);
  values.fill_(2);
  EXPECT_TRUE(arrived.to(kCPU, /*non_blocking=*/true).equal(full({300}, 1.0)));
}

TEST(CudaMemory, StatisticsFollowTheTensors) {
  using namespace cuda::CUDACachingAllocator;
  resetPeakStats();
  const int64_t before = getDeviceStats().allocated_bytes[0].current;
  {
    const Tensor tensor = empty({1024}, kCUDA);
    EXPECT_EQ(getDeviceStats().allocated_bytes[0].current, before + 4096);
    cuda::record_stream(tensor, cuda::getStreamFromPool());
  }
  EXPECT_EQ(getDeviceStats().allocated_bytes[0].current, before);
  EXPECT_EQ(getDeviceStats().allocated_bytes[0].peak, before + 4096);
  const int64_t reserved = getDeviceStats().reserved_bytes[0].current;
  emptyCache();
  EXPECT_LE(getDeviceStats().reserved_bytes[0].current, reserved - 4096);
}

TEST(CudaMemory, RunningOutIsAnErrorWithTheSizesAndDoesNoHarm) {
  const auto total = static_cast<int64_t>(cuda::mem_get_info().second);
  EXPECT_TRUE(fails_with<OutOfMemoryError>({std::to_string(4 * total), std::to_string(total)},
                                           [&] { empty({total}, kCUDA); }));
  EXPECT_TRUE(is_close(full({2}, 1, kCUDA), full({2}, 1)));
}

// The tests' own allocator has no cache, so this one makes another.
TEST(CudaMemory, ACachedBlockWaitsForTheStreamThatUsesIt) {
  Accelerator& device = load_accelerator(kCUDA);
  CachingAllocator allocator(device, 0, 1 << 20, &device);
  const DeviceStream side = device.pooled_stream(0, false);
  void* block = allocator.allocate(1000);
  allocator.record_stream(block, side);
  allocator.release(block, 1000);
  allocator.release(allocator.allocate(64), 64);
  device.synchronize(side);
  EXPECT_EQ(allocator.allocate(1000), block);
  allocator.release(block, 1000);
}

}  // namespace
}  // namespace rush::testing
