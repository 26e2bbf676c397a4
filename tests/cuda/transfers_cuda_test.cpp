// Copies between devices, pinned memory, and the allocator on a device.

#include <sstream>

#include <rushlight/cuda.h>
#include <rushlight/ops/empty.h>
#include <rushlight/ops/full.h>
#include <rushlight/ops/zeros.h>

#include "core/accelerator.h"
#include "core/caching_allocator.h"
#include "gpu/copies_match.h"
#include "gpu/matches_cpu.h"
#include "support/errors.h"

namespace rush::testing {
namespace {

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
