#include <gtest/gtest.h>

#include "backends/cuda/runtime/geometry.h"
#include "backends/cuda/runtime/stream.h"
#include "support/errors.h"

namespace rush::cuda_backend {
namespace {

using testing::fails_with;

constexpr DeviceLimits kH100{.compute_capability = 90,
                             .multiprocessors = 132,
                             .threads_per_multiprocessor = 2048,
                             .shared_bytes_per_block = 232448};

TEST(LaunchGeometry, IsCheckedAtEachLimit) {
  const dim3 one;
  EXPECT_NO_THROW(check_geometry({dim3(INT32_MAX, 65535, 65535), dim3(4, 4, 64), 232448}, kH100));
  for (const dim3 grid : {dim3(1U << 31), dim3(1, 65536), dim3(1, 1, 65536)}) {
    EXPECT_TRUE(fails_with({"grid"}, [&] { check_geometry({grid, one}, kH100); }));
  }
  for (const dim3 block : {dim3(0), dim3(1025), dim3(33, 32), dim3(1, 1, 65), dim3(65536, 65536)}) {
    EXPECT_TRUE(fails_with({"block"}, [&] { check_geometry({one, block}, kH100); }));
  }
  EXPECT_TRUE(fails_with({"232449", "232448"}, [&] { check_geometry({one, one, 232449}, kH100); }));
}

TEST(LaunchGeometry, AStridedGridFillsTheDeviceAndKeepsToItsBound) {
  DeviceLimits huge = kH100;
  huge.multiprocessors = 1 << 20;
  for (const int threads : {64, 96, 256, 1024}) {
    EXPECT_GE(most_strided_blocks(threads, kH100) * threads, 2 * 132 * 2048) << threads;
    EXPECT_LT(most_strided_blocks(threads, huge) * threads, 1 << 27) << threads;
  }
}

TEST(LaunchGeometry, AStridedGridHasNoIdleBlock) {
  EXPECT_EQ(grid_stride_geometry(0).grid.x, 0U);
  EXPECT_EQ(grid_stride_geometry(kBlockThreads).grid.x, 1U);
  EXPECT_EQ(grid_stride_geometry(kBlockThreads + 1).grid.x, 2U);
  EXPECT_EQ(grid_stride_geometry(INT64_MAX).grid.x,
            most_strided_blocks(kBlockThreads, device_limits()));
}

}  // namespace
}  // namespace rush::cuda_backend
