// How the host plans a kernel's way through its elements.

#include <limits>
#include <vector>

#include "backends/cuda/device/unravel.h"
#include "backends/cuda/device/walk.h"
#include "backends/cuda/device/words.h"
#include "gpu/matches_cpu.h"

namespace rush::testing {
namespace {

using cuda_backend::Divisor;
using cuda_backend::Walk;
using cuda_backend::WalkKind;

TEST(Divisor, IsExactUpToTheLargestDividend) {
  for (const int64_t value : {1, 2, 3, 7, 255, 256, 641, 65537, (1 << 30) + 1, INT32_MAX}) {
    for (const int64_t dividend : {int64_t{0}, value - 1, value, int64_t{INT32_MAX}}) {
      EXPECT_EQ(Divisor<int32_t>(value).quotient(static_cast<int32_t>(dividend)), dividend / value);
      const int64_t wide = INT64_MAX - dividend;
      EXPECT_EQ(Divisor<int64_t>(value).divide(wide).remainder, wide % value);
    }
  }
}

// The addresses are never read.
std::vector<Walk> walks_of(IntArrayRef sizes, IntArrayRef target, IntArrayRef source,
                           ScalarType dtype = kFloat, uintptr_t source_address = 0x1000) {
  std::vector<Walk> walks;
  cuda_backend::for_each_walk(
      cuda_backend::merge_dims(sizes, {target, source}, cuda_backend::DimOrder::Memory),
      {{reinterpret_cast<void*>(0x1000), dtype}, {reinterpret_cast<void*>(source_address), dtype}},
      cuda_backend::Packing::WherePossible, [&](const Walk& walk) { walks.push_back(walk); });
  return walks;
}

TEST(Walk, PacksWhereverRowsAllow) {
  EXPECT_EQ(walks_of({2, 2}, {2, 1}, {2, 1})[0].kind, WalkKind::Quads);
  EXPECT_EQ(walks_of({5, 8}, {8, 1}, {0, 1}, kHalf)[0].kind, WalkKind::JoinedQuads);
  EXPECT_EQ(walks_of({5, 8}, {8, 1}, {1, 0})[0].kind, WalkKind::Quads);
  EXPECT_EQ(walks_of({8, 5}, {1, 8}, {1, 0})[0].kind, WalkKind::Quads);
  EXPECT_EQ(walks_of({8}, {1}, {1}, kHalf, 0x1008)[0].kind, WalkKind::Quads);
  EXPECT_EQ(walks_of({8}, {1}, {1}, kFloat, 0x1008)[0].kind, WalkKind::Strided);
  EXPECT_EQ(walks_of({5, 8}, {8, 1}, {9, 1})[0].kind, WalkKind::Strided);
  const std::vector<Walk> parts = walks_of({1000003}, {1}, {1});
  ASSERT_EQ(parts.size(), 2);
  EXPECT_EQ(parts[0].kind, WalkKind::Quads);
  EXPECT_EQ(parts[1].steps, 3);
}

TEST(Walk, CoversMoreElementsThan32BitsCount) {
  const int64_t count = (int64_t{5} << 30) + 8;
  uintptr_t next = 0x1000;
  for (const Walk& walk : walks_of({count}, {1}, {1})) {
    ASSERT_EQ(walk.kind, WalkKind::Quads);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(walk.operands[1].data), next);
    next += (walk.offsets(walk.steps - 1)[1] + int64_t{cuda_backend::kQuad}) * sizeof(float);
  }
  EXPECT_EQ(next, 0x1000 + count * sizeof(float));
}

TEST(Walk, SplitsFewElementsThatLieFarApart) {
  const int64_t pitch = int64_t{3} << 30;
  const std::vector<Walk> walks = walks_of({2, 4}, {4, 1}, {pitch, 1});
  ASSERT_EQ(walks.size(), 2);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(walks[1].operands[1].data), 0x1000 + pitch * sizeof(float));
}

TEST(CudaUnravel, SplitsIndicesOnBothSidesOf32Bits) {
  const int64_t long_side = (int64_t{1} << 33) + 5;
  const cuda_backend::Unravel<3> unravel({7, long_side, 3});
  EXPECT_EQ(unravel.count(), 21 * long_side);
  for (const int64_t index : {int64_t{0}, int64_t{1000}, int64_t{INT32_MAX} - 1, int64_t{INT32_MAX},
                              3 * long_side, unravel.count() - 1}) {
    const auto at = unravel(index);
    EXPECT_EQ(at[0], index / 3 / long_side);
    EXPECT_EQ(at[1], index / 3 % long_side);
    EXPECT_EQ(at[2], index % 3);
  }
}

TEST(CudaWords, AreAsWideAsRowsAndAlignmentAllow) {
  const auto word_for = [](int64_t columns, int64_t pitch, int alignment) {
    auto layout = cuda_backend::merge_dims({5, columns}, {{columns, 1}, {pitch, 1}});
    const int bytes = cuda_backend::count_in_words(layout, 2, alignment);
    EXPECT_EQ(layout.numel() * bytes, 5 * columns * 2);
    return bytes;
  };
  EXPECT_EQ(word_for(8, 24, 16), 16);
  EXPECT_EQ(word_for(8, 20, 16), 8);
  EXPECT_EQ(word_for(6, 24, 16), 4);
  EXPECT_EQ(word_for(8, 24, 2), 2);
}

TEST(CudaWords, SplitComplexNumbersThatAreAlignedOnlyAsTheirParts) {
  auto layout = cuda_backend::merge_dims({6}, {{1}, {0}, {1}});
  EXPECT_EQ(cuda_backend::count_in_words(layout, 16, 8), 8);
  EXPECT_EQ(layout.sizes, (DimVector{2, 6}));
}

}  // namespace
}  // namespace rush::testing
