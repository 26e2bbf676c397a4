#include <gtest/gtest.h>

#include <cstring>
#include <set>

#include "core/lasting_memory.h"
#include "core/make_tensor.h"
#include "core/sanitizer.h"
#include "runtime/arena_pool.h"

namespace rush {
namespace {

constexpr int64_t kMiB = 1 << 20;

TensorBase filled(int64_t bytes, int value) {
  TensorBase tensor = allocate_tensor({{bytes}, {1}, kByte}, kCPU);
  std::memset(tensor.data_ptr(), value, bytes);
  return tensor;
}

TEST(ArenaPool, RequestsThatGrowSlowlyTakeFewArenas) {
  ArenaPool pool(kCPU);
  std::set<size_t> sizes;
  for (size_t bytes = kMiB; bytes <= 64 * kMiB; bytes += kMiB) {
    std::unique_ptr<Arena> arena = pool.take(bytes);
    EXPECT_GE(arena->size(), bytes);
    sizes.insert(arena->size());
    pool.put(std::move(arena));
  }
  EXPECT_LE(sizes.size(), 6U);
}

TEST(LastingMemory, TensorsLieSideBySideAndOutliveEachOther) {
  if (kAddressSanitizer) GTEST_SKIP() << "AddressSanitizer needs each tensor to have its own block";
  TensorBase first, second, third;
  {
    os::PageRun pages;
    const LastingMemory lasting(&pages);
    first = filled(kMiB, 1);
    second = filled(3 * kMiB - 1, 2);
    third = filled(kMiB, 3);
  }
  EXPECT_EQ(second.data_ptr<uint8_t>(), first.data_ptr<uint8_t>() + kMiB);
  EXPECT_EQ(third.data_ptr<uint8_t>(), first.data_ptr<uint8_t>() + 4 * kMiB);
  second = {};
  EXPECT_EQ(first.data_ptr<uint8_t>()[kMiB - 1], 1);
  resize_tensor(third, {2 * kMiB}, {1});
  EXPECT_EQ(third.data_ptr<uint8_t>()[0], 3);
}

}  // namespace
}  // namespace rush
