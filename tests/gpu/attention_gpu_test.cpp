#include <rushlight/ops/arange.h>
#include <rushlight/ops/full.h>
#include <rushlight/ops/zeros.h>

#include <cfloat>
#include <cmath>

#include "dispatch/operator.h"
#include "gpu/matches_cpu.h"

namespace rush {
namespace {

using namespace testing;

constexpr std::string_view kAttention = "scaled_dot_product_attention";

struct Shape {
  int64_t queries;
  int64_t keys;
  int64_t width;
  ScalarType dtype = kFloat;
  DimVector heads = {1};
};

Tensor rows(const Shape& shape, int64_t count) {
  DimVector sizes = shape.heads;
  sizes.append({count, shape.width});
  return random_tensor(sizes, shape.dtype, -1, 1);
}

Stack operands(const Shape& shape, const Stack& others = {}) {
  Stack all{rows(shape, shape.queries), rows(shape, shape.keys), rows(shape, shape.keys)};
  all.insert(all.end(), others.begin(), others.end());
  return all;
}

// The tensor cores take each weight in the half type. That moves a weighted mean of values within 1
// by up to one rounding, and the result's own rounding differs by up to two.
std::optional<Tolerance> tolerance_for(ScalarType dtype) {
  if (dtype == kFloat) return std::nullopt;
  const double rounding = std::ldexp(1, dtype == kHalf ? -11 : -8);
  return Tolerance{.relative = 2 * rounding, .absolute = rounding};
}

// Scores of a wide range, so that the largest one keeps changing.
Stack sharp(const Shape& shape, const IValue& mask = {}, bool is_causal = false) {
  return operands(shape, {mask, 0.0, is_causal, 0.7});
}

TEST(GpuAttention, TilesMatchBelowAtAndAboveTheirSizes) {
  for (const Shape& shape : {Shape{5, 1, 4}, Shape{64, 64, 64}, Shape{65, 66, 20},
                             Shape{17, 33, 128}, Shape{6, 31, 65}}) {
    EXPECT_TRUE(matches_cpu(kAttention, sharp(shape))) << shape.queries;
  }
}

TEST(GpuAttention, HalfTypesUseTheTensorCores) {
  for (const Shape& shape : {Shape{18, 70, 64, kHalf}, Shape{9, 20, 72, kHalf},
                             Shape{66, 9, 11, kBFloat16}, Shape{7, 65, 128, kBFloat16}}) {
    EXPECT_TRUE(matches_cpu(kAttention, sharp(shape), tolerance_for(shape.dtype))) << shape.width;
  }
}

TEST(GpuAttention, FewQueriesMatchAtAnyWidth) {
  for (const ScalarType dtype : {kFloat, kHalf, kBFloat16}) {
    for (const int64_t width : {1, 7, 64, 264}) {
      EXPECT_TRUE(matches_cpu(kAttention, operands({2, 37, width, dtype}))) << dtype << width;
    }
  }
}

TEST(GpuAttention, BlocksShareTheKeysOfFewHeads) {
  EXPECT_TRUE(matches_cpu(kAttention, sharp({1, 333, 16})));
  EXPECT_TRUE(matches_cpu(kAttention, operands({3, 200, 9, kHalf})));
  EXPECT_TRUE(matches_cpu(kAttention, sharp({8, 200, 6})));
  // All shares but the first are empty.
  EXPECT_TRUE(matches_cpu(kAttention, sharp({8, 200, 8}, {}, true)));
}

TEST(GpuAttention, ACausalMaskStartsAtTheFirstKey) {
  for (const Shape& shape : {Shape{70, 70, 8}, Shape{9, 5, 8}, Shape{3, 10, 8}}) {
    EXPECT_TRUE(matches_cpu(kAttention, sharp(shape, {}, true))) << shape.queries;
  }
}

TEST(GpuAttention, MasksBroadcastAndMayHideAWholeRow) {
  for (const int64_t queries : {3, 10}) {
    const Shape shape{queries, 70, 8, kFloat, {2, 1}};
    const Tensor flags = random_tensor({2, 1, queries, 70}, kBool);
    flags.select(2, 1).fill_(false);
    // The second batch skips a whole tile.
    flags.select(0, 1).slice(-1, 0, 64).fill_(false);
    const Tensor added = random_tensor({queries, 70});
    added.select(0, 0).fill_(-FLT_MAX);
    added.select(0, 2).fill_(-INFINITY);
    for (const Tensor& mask : {flags, column_major(added), random_tensor({2, 1, 1, 70}, kBool),
                               random_tensor({queries, 1})}) {
      EXPECT_TRUE(matches_cpu(kAttention, sharp(shape, mask))) << queries << mask.sizes();
    }
    EXPECT_TRUE(matches_cpu(kAttention, sharp({queries, 9, 8, kHalf}, random_tensor({9}, kHalf)),
                            tolerance_for(kHalf)));
  }
}

TEST(GpuAttention, ANaNInAQueryShowsInItsRowAlone) {
  for (const int64_t queries : {3, 6}) {
    const Tensor mask = full({queries, 5}, true);
    mask.select(0, 2).fill_(false);
    const Stack arguments = sharp({queries, 5, 8}, mask);
    Tensor(arguments[0].to_tensor()).slice(1, 1, 3).select(-1, 4).fill_(NAN);
    EXPECT_TRUE(matches_cpu(kAttention, arguments));
  }
}

TEST(GpuAttention, HeadsMayBeGroupedBroadcastAndInAnyLayout) {
  for (const int64_t queries : {1, 6}) {
    const Tensor query = random_tensor({2, queries, 4, 8}, kFloat, -1, 1).transpose(1, 2);
    const Tensor key = random_tensor({1, 2, 7, 8}, kFloat, -1, 1);
    const Tensor value = random_tensor({2, 1, 7, 12}, kFloat, -1, 1);
    const Stack grouped = {IValue(), 0.0, false, IValue(), true};
    for (Stack arguments :
         {Stack{query, key, value}, Stack{strided(query), misaligned(key), column_major(value)}}) {
      arguments.insert(arguments.end(), grouped.begin(), grouped.end());
      EXPECT_TRUE(matches_cpu(kAttention, arguments)) << queries;
    }
  }
  EXPECT_TRUE(matches_cpu(kAttention, operands({1, 3, 4, kFloat, {2, 1, 2, 3}})));
  EXPECT_TRUE(matches_cpu(kAttention, operands({5, 3, 4, kFloat, {}})));
}

TEST(GpuAttention, EmptyOperandsWork) {
  for (const Shape& shape : {Shape{0, 3, 4}, Shape{2, 0, 4}, Shape{6, 0, 4}}) {
    EXPECT_TRUE(matches_cpu(kAttention, operands(shape)));
  }
}

TEST(GpuAttention, TheCompositeTakesWhatTheKernelsDecline) {
  EXPECT_TRUE(matches_cpu(kAttention, operands({5, 3, 4, kDouble})));
  EXPECT_TRUE(matches_cpu(kAttention, operands({5, 3, 130})));
}

TEST(GpuAttention, BoundsLeaveTheRestOfACacheUnread) {
  if (get_operator("rush::_attend_between").kernels->find(kGpu) == nullptr) {
    GTEST_SKIP() << "This back end has no such kernel, so its models attend to the whole cache.";
  }
  for (const int64_t queries : {1, 4, 7}) {
    Stack arguments = operands({queries, 300, 8});
    const Tensor last = arange(queries).view({queries, 1}).mul(20).add(90);
    for (const size_t cache : {1, 2}) Tensor(arguments[cache].to_tensor()).slice(1, 211).fill_(NAN);
    arguments.insert(arguments.end(), {last.sub(100), last, IValue(), false});
    EXPECT_TRUE(matches_cpu("rush::_attend_between", arguments)) << queries;
  }
  const Tensor far = full({}, INT64_MAX);
  for (const Stack& bounds : {Stack{far.neg(), far}, Stack{far, IValue()}, Stack{{}, far.neg()}}) {
    EXPECT_TRUE(matches_cpu("rush::_attend_between",
                            operands({5, 9, 8}, {bounds[0], bounds[1], IValue(), false})));
  }
}

TEST(GpuAttention, GivesItsStatistics) {
  for (const Shape& shape : {Shape{2, 140, 8, kFloat, {1, 2}}, Shape{9, 12, 8, kFloat, {2, 2}}}) {
    EXPECT_TRUE(matches_cpu("_scaled_dot_product_flash_attention_for_cpu", operands(shape)));
    EXPECT_TRUE(matches_cpu("rush::_attend", operands(shape, {IValue(), true, 0.5, false})));
  }
  EXPECT_TRUE(matches_cpu("rush::_attend", operands({5, 4, 130}, {IValue(), false, {}, false})));
}

// The forward pass on the CPU, and then the arguments of the backward one.
Stack backward_arguments(const Stack& forward) {
  const Stack results = call("rush::_attend", forward);
  const TensorBase& attended = results[0].to_tensor();
  Stack arguments = forward;
  arguments.insert(arguments.begin() + 4, results.begin(), results.end());
  arguments.insert(arguments.begin(), random_tensor(attended.sizes(), attended.dtype(), -1, 1));
  return arguments;
}

TEST(GpuAttention, GradientsMatch) {
  const auto holds = [](const Shape& shape, const IValue& mask, bool is_causal) {
    return matches_cpu("rush::_attend_backward",
                       backward_arguments(operands(shape, {mask, is_causal, {}, false})));
  };
  EXPECT_TRUE(holds({33, 65, 16}, {}, false));
  EXPECT_TRUE(holds({66, 34, 7}, {}, true));
  EXPECT_TRUE(holds({3, 40, 128}, {}, true));
  const Tensor flags = random_tensor({6, 35}, kBool);
  flags.select(0, 1).fill_(false);
  EXPECT_TRUE(holds({6, 35, 8}, flags, false));
  const Tensor added = random_tensor({6, 9});
  added.select(0, 1).fill_(-FLT_MAX);
  added.select(0, 2).fill_(-INFINITY);
  EXPECT_TRUE(holds({6, 9, 8}, added, false));

  const Stack grouped = {random_tensor({4, 5, 8}, kFloat, -1, 1),
                         strided(random_tensor({2, 6, 8}, kFloat, -1, 1)),
                         random_tensor({2, 6, 3}, kFloat, -1, 1),
                         IValue(),
                         false,
                         IValue(),
                         true};
  EXPECT_TRUE(matches_cpu("rush::_attend_backward", backward_arguments(grouped)));
}

// With fewer queries than keys, the weights of a key sum to about 1 or less, as a query's do.
TEST(GpuAttention, GradientsOfHalfTypesMatch) {
  for (const Shape& shape : {Shape{17, 34, 16, kHalf}, Shape{5, 18, 80, kBFloat16}}) {
    EXPECT_TRUE(matches_cpu("rush::_attend_backward",
                            backward_arguments(operands(shape, {IValue(), false, {}, false})),
                            tolerance_for(shape.dtype)));
  }
}

TEST(GpuRotary, TurnsPairsOfEitherKind) {
  const Tensor heads = random_tensor({2, 5, 3, 12}).transpose(1, 2);
  for (const bool reads_neighbours : {false, true}) {
    for (const bool writes_neighbours : {false, true}) {
      for (const auto& [width, entries] : {std::pair(12, 12), std::pair(8, 4)}) {
        EXPECT_TRUE(matches_cpu("rush::_rotate", {heads, random_tensor({5, entries}),
                                                  strided(random_tensor({2, 1, 5, entries})), width,
                                                  reads_neighbours, writes_neighbours}));
      }
    }
  }
  const Tensor table = random_tensor({2});
  EXPECT_TRUE(matches_cpu("rush::_rotate", {random_tensor({4}), table, table, 4, false, false}));
  EXPECT_TRUE(matches_cpu("rush::_rotate", {zeros({0, 4}), table, table, 4, false, false}));
}

}  // namespace
}  // namespace rush
