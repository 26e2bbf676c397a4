#include <cmath>
#include <limits>

#include <rushlight/tensor_operators.h>

#include "gpu/matches_cpu.h"

namespace rush::testing {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Of equal elements any may be picked. So this compares the values, and checks that the indices
// point at them and differ from each other.
void expect_picks_match(const char* name, const Stack& arguments, int64_t dim) {
  SCOPED_TRACE(name);
  const Tensor self = tensor_at(arguments, 0);
  Stack moved = arguments;
  moved[0] = on_gpu(self);
  const Stack picked = call(name, moved);
  const Tensor values = on_cpu(tensor_at(picked, 0));
  const Tensor indices = on_cpu(tensor_at(picked, 1));
  EXPECT_TRUE(is_close(values, result_of(name, arguments), kExactly));
  EXPECT_TRUE(is_close(self.gather(dim, indices), values, kExactly));
  EXPECT_TRUE((std::get<0>(indices.sort(dim)).diff(1, dim) > 0).all().item<bool>());
}

TEST(GpuOrdering, SortsStablyInEveryDtype) {
  for (const ScalarType dtype : kRealDtypes) {
    for (const DimVector& sizes : {DimVector{5, 19}, DimVector{2, 2049}}) {
      for (const bool descending : {false, true}) {
        EXPECT_TRUE(matches_cpu("sort.stable", {random_tensor(sizes, dtype), true, 1, descending}));
      }
    }
  }
}

TEST(GpuOrdering, SortsLinesOfAnyLengthAndLayout) {
  for (const DimVector& sizes : {DimVector{}, DimVector{3, 0}, DimVector{600, 1}, DimVector{300, 3},
                                 DimVector{3, 513}, DimVector{1, 2048}, DimVector{1, 5000}}) {
    EXPECT_TRUE(matches_cpu("sort.stable", {random_tensor(sizes), true, -1}));
  }
  EXPECT_TRUE(matches_cpu("sort.stable", {random_tensor({2100}, kDouble), true, 0}));
  const Tensor x = random_tensor({4, 5, 6});
  for (const Tensor& laid_out : {x, strided(x), column_major(x)}) {
    for (const int64_t dim : {0, 1, 2}) EXPECT_TRUE(matches_cpu("sort", {laid_out, dim}));
  }
}

TEST(GpuOrdering, SortsSpecialValues) {
  const Tensor reals = tensor_with({NAN, 0, -kInfinity, -0.0, -NAN, kInfinity, 1e-40, -1}, kDouble);
  const Tensor integers = random_tensor({4}, kLong);
  integers[0].fill_(std::numeric_limits<int64_t>::max());
  integers[2].fill_(std::numeric_limits<int64_t>::min());
  for (const Tensor& x : {reals, reals.to(kFloat), integers}) {
    for (const int64_t copies : {3, 600}) {
      for (const bool descending : {false, true}) {
        EXPECT_TRUE(matches_cpu("sort.stable", {x.repeat({copies}), true, 0, descending}));
      }
    }
  }
}

TEST(GpuOrdering, TopK) {
  for (const bool largest : {true, false}) {
    expect_picks_match("topk", {random_tensor({20, 9}, kHalf), 3, 0, largest}, 0);
    expect_picks_match("topk", {random_tensor({2, 2050}, kInt), 40, 1, largest}, 1);
    expect_picks_match("topk", {random_tensor({2, 2050}), 513, 1, largest}, 1);
  }
  // Three rounds, of which the first leaves a chunk with too few elements.
  expect_picks_match("topk", {random_tensor({8200}), 512, 0}, 0);
  EXPECT_TRUE(matches_cpu("topk", {random_tensor({3, 4}), 0}));
  EXPECT_TRUE(matches_cpu("topk", {random_tensor({}), 1}));
}

TEST(GpuOrdering, PicksByRank) {
  for (const ScalarType dtype : {kFloat, kDouble, kBFloat16, kByte}) {
    for (const DimVector& sizes : {DimVector{7, 10}, DimVector{2, 2101}}) {
      const Tensor x = (random_tensor(sizes, kInt, 0, 9)).to(dtype);
      expect_picks_match("kthvalue", {x, sizes[1] / 2, 1, true}, 1);
      expect_picks_match("mode", {x, 1, true}, 1);
      EXPECT_TRUE(matches_cpu("median.dim", {x, 1}));
    }
  }
  EXPECT_TRUE(matches_cpu("kthvalue", {random_tensor({6, 5, 2}), 2, 1}));
}

TEST(GpuOrdering, RanksAmongNans) {
  for (const ScalarType dtype : {kFloat, kDouble}) {
    const Tensor x = tensor_with({3, NAN, 1, NAN, 2, NAN, NAN, NAN, NAN, NAN, 5, 4, 4, 5, 6}, dtype)
                         .view({3, 5});
    EXPECT_TRUE(matches_cpu("median.dim", {x, 1}));
    expect_picks_match("nanmedian.dim", {x, 1, true}, 1);
    expect_picks_match("mode", {x, 1, true}, 1);
  }
}

TEST(GpuOrdering, Bisects) {
  for (const ScalarType dtype : {kFloat, kDouble, kHalf, kInt}) {
    const Tensor sorted = std::get<0>(random_tensor({3, 11}, dtype).sort(1));
    const Tensor sought = result_of("cat", {tensors({sorted, random_tensor({3, 90}, dtype)}), 1});
    if (isFloatingType(dtype)) sought[0][0].fill_(NAN);
    for (const bool right : {false, true}) {
      EXPECT_TRUE(matches_cpu("rush::_bisect", {sorted, strided(sought), right}));
      EXPECT_TRUE(matches_cpu("rush::_bisect", {sorted[1], sought, right}));
    }
  }
  EXPECT_TRUE(matches_cpu("rush::_bisect", {random_tensor({0}), random_tensor({3}), true}));
}

TEST(GpuOrdering, OrdersRows) {
  for (const int64_t rows : {0, 1, 2, 3, 8, 37, 300}) {
    const Tensor x = random_tensor({rows, 3}, kInt, -1, 2);
    EXPECT_TRUE(matches_cpu("rush::_row_order", {x}));
    EXPECT_TRUE(matches_cpu("rush::_row_order", {column_major(x.to(kFloat))}));
  }
}

}  // namespace
}  // namespace rush::testing
