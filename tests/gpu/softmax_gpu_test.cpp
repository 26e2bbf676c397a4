#include <cmath>
#include <limits>
#include <vector>

#include <rushlight/autograd.h>
#include <rushlight/tensor_operators.h>

#include "gpu/matches_cpu.h"

namespace rush::testing {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int64_t kPadding = 1;
constexpr int64_t kFull = 2;
// Probabilities of a wide row are far below the default absolute tolerance.
constexpr Tolerance kProbabilities{.relative = 1e-5, .absolute = 1e-9};
constexpr Tolerance kGradients{.relative = 1e-5, .absolute = 1e-6};

// Part of a warp, a warp, a block, and a block that reads the row twice; in quads and not.
constexpr int64_t kWidths[] = {1, 5, 24, 197, 512, 513, 1028, 8192, 8193, 16388};

std::vector<int64_t> masked_widths() {
  std::vector<int64_t> widths;
  for (int64_t width = 1; width <= 130; ++width) widths.push_back(width);
  for (const int64_t middle : {256, 512, 1024, 2048}) {
    for (const int64_t step : {-4, -1, 0, 1, 4}) widths.push_back(middle + step);
  }
  return widths;
}

// The probabilities, and the scores' gradient.
Stack masked_both_ways(const Stack& arguments) {
  const Tensor scores = Tensor(arguments[0].to_tensor()).detach().requires_grad_();
  const Tensor result = result_of("_masked_softmax", {scores, arguments[1], -1, arguments[2]});
  return {result.detach(),
          autograd::grad({result}, {scores}, {Tensor(arguments[3].to_tensor())})[0]};
}

TEST(GpuSoftmax, FullMaskAtEveryWidth) {
  for (const int64_t width : masked_widths()) {
    const DimVector sizes{1, 1, 3, width};
    EXPECT_TRUE(matches_cpu(
        masked_both_ways,
        {random_tensor(sizes), random_tensor(sizes, kBool), kFull, random_tensor(sizes)},
        kGradients))
        << "width " << width;
  }
}

TEST(GpuSoftmax, PaddingMaskAtEveryWidth) {
  for (const int64_t width : masked_widths()) {
    const DimVector sizes{2, 2, width > 130 ? 1 : 2, width};
    EXPECT_TRUE(matches_cpu(
        masked_both_ways,
        {random_tensor(sizes), random_tensor({2, width}, kBool), kPadding, random_tensor(sizes)},
        kGradients))
        << "width " << width;
  }
}

TEST(GpuSoftmax, MasksOfAnyLayoutAndDimension) {
  const Tensor scores = random_tensor({2, 3, 8, 12});
  const Tensor mask = random_tensor({2, 3, 8, 12}, kBool);
  for (const Tensor& laid_out : {mask, misaligned(mask), strided(mask), column_major(mask)}) {
    for (const int64_t dim : {0, 2, 3}) {
      EXPECT_TRUE(matches_cpu("_masked_softmax", {scores, laid_out, dim, kFull}));
    }
  }
  EXPECT_TRUE(matches_cpu("_masked_softmax", {scores, random_tensor({8, 12}, kBool), -1, 0}));
  EXPECT_TRUE(matches_cpu("_masked_softmax",
                          {scores, random_tensor({2, 14}, kBool).narrow(1, 0, 12), -1, kPadding}));
  EXPECT_TRUE(matches_cpu(masked_both_ways, {random_tensor({8200}), random_tensor({8200}, kBool),
                                             kFull, random_tensor({8200})}));
  EXPECT_TRUE(matches_cpu("_masked_softmax", {random_tensor({}), random_tensor({}, kBool)}));
}

TEST(GpuSoftmax, MaskedInEveryDtype) {
  for (const ScalarType dtype : kFloatDtypes) {
    for (const int64_t width : {20, 21}) {
      const Tensor mask = random_tensor({2, 1, 1, width}, kBool);
      const Stack arguments{random_tensor({2, 2, 3, width}, dtype), mask, -1};
      EXPECT_TRUE(matches_cpu("rush::_softmax_excluding", arguments));
      EXPECT_TRUE(matches_cpu("rush::_softmax_excluding_backward",
                              {random_tensor({2, 2, 3, width}, dtype),
                               result_of("rush::_softmax_excluding", arguments), mask, -1}));
    }
  }
}

TEST(GpuSoftmax, PlainAndLogInEveryForm) {
  for (const int64_t width : kWidths) {
    SCOPED_TRACE(width);
    const Tensor x = random_tensor({width > 2000 ? 2 : 5, width});
    const Tensor grad = random_tensor(x.sizes());
    EXPECT_TRUE(matches_cpu("_softmax", {x, -1, false}, kProbabilities));
    EXPECT_TRUE(matches_cpu("_log_softmax", {x, -1, false}));
    EXPECT_TRUE(
        matches_cpu("_softmax_backward_data", {grad, x.softmax(-1), -1, kFloat}, kGradients));
    EXPECT_TRUE(matches_cpu("_log_softmax_backward_data", {grad, x.log_softmax(-1), -1, kFloat}));
  }
}

TEST(GpuSoftmax, EveryDtypeAndDimension) {
  for (const ScalarType dtype : kFloatDtypes) {
    const Tensor x = random_tensor({3, 37, 20}, dtype);
    const Tensor grad = random_tensor(x.sizes(), dtype);
    for (const int64_t dim : {0, 1, 2}) {
      EXPECT_TRUE(matches_cpu("_softmax", {x, dim, false}));
      EXPECT_TRUE(matches_cpu("_softmax_backward_data", {grad, x.softmax(dim), dim, dtype}));
      EXPECT_TRUE(
          matches_cpu("_log_softmax_backward_data", {grad, x.log_softmax(dim), dim, dtype}));
    }
  }
}

// The CPU rounds a row's sum to the half type, as PyTorch does there but not on a GPU.
TEST(GpuSoftmax, LogOfAHalfTypeRoundsOnlyItsResult) {
  for (const ScalarType dtype : kFloatDtypes) {
    const Tensor x = random_tensor({9, 20}, dtype);
    EXPECT_TRUE(is_close(on_gpu(x).log_softmax(1), x.log_softmax(1, kDouble).to(dtype)));
  }
}

TEST(GpuSoftmax, LongAndManyColumns) {
  for (const DimVector& sizes : {DimVector{600, 3}, DimVector{600, 9}, DimVector{20, 4100}}) {
    EXPECT_TRUE(matches_cpu("_softmax", {random_tensor(sizes), 0, false}, kProbabilities));
  }
}

TEST(GpuSoftmax, OtherLayoutsAndDtypesOfInput) {
  const Tensor x = random_tensor({5, 12}, kHalf);
  for (const Tensor& laid_out : {x, misaligned(x), strided(x), column_major(x)}) {
    EXPECT_TRUE(matches_cpu("_softmax", {laid_out, 1, true}));
    EXPECT_TRUE(matches_cpu("_safe_softmax", {laid_out, 1, kDouble}));
  }
  const Tensor wide = x.to(kFloat);
  EXPECT_TRUE(matches_cpu("_softmax_backward_data", {strided(wide), wide.softmax(1), 1, kHalf}));
  EXPECT_TRUE(matches_cpu("_safe_softmax", {random_tensor({5, 12}, kInt), 1, kFloat}));
  for (const DimVector& sizes : {DimVector{}, DimVector{0, 3}, DimVector{3, 0}}) {
    EXPECT_TRUE(matches_cpu("_softmax", {random_tensor(sizes), -1, false}));
  }
}

TEST(GpuSoftmax, InfinitiesAndNans) {
  for (const int64_t width : {3, 8200}) {
    const Tensor x = random_tensor({5, width});
    x[0].fill_(-kInfinity);
    x[1].narrow(0, 0, width - 1).fill_(-kInfinity);
    x[2][1].fill_(kInfinity);
    x[3][2].fill_(NAN);
    x[4].add_(1e4);
    EXPECT_TRUE(matches_cpu("_softmax", {x, 1, false}));
    EXPECT_TRUE(matches_cpu("_log_softmax", {x, 1, false}));
    EXPECT_TRUE(matches_cpu("_safe_softmax", {x, 1}));
  }
}

}  // namespace
}  // namespace rush::testing
