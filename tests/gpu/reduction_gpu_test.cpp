#include <cmath>
#include <limits>

#include <rushlight/tensor_operators.h>

#include "gpu/matches_cpu.h"

namespace rush::testing {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
const IValue kNone;

// Whole numbers, whose float32 sums are exact in any order.
Tensor whole_numbers(IntArrayRef sizes) { return random_tensor(sizes, kInt, -9, 9).to(kFloat); }

Tensor complex_numbers(IntArrayRef sizes, ScalarType dtype = kFloat) {
  return result_of("complex", {random_tensor(sizes, dtype, -1, 1), random_tensor(sizes, dtype)});
}

// Rows and columns, in quads and not, that one block takes or several share.
const DimVector kShapes[] = {{70, 3},   {3, 70},  {33, 64},   {2, 9001},
                             {9001, 2}, {600, 8}, {1, 40000}, {300, 132}};

TEST(GpuReduction, EveryWayToShareOutLines) {
  for (const DimVector& sizes : kShapes) {
    const Tensor x = whole_numbers(sizes);
    for (const int64_t dim : {0, 1}) {
      if (sizes[dim] <= 3 && x.numel() > 1000) continue;
      SCOPED_TRACE(::testing::Message() << IntArrayRef(sizes) << " along " << dim);
      EXPECT_TRUE(matches_cpu("sum.dim_IntList", {x, ints({dim})}, kExactly));
      EXPECT_TRUE(matches_cpu("max.dim", {x, dim}));
      EXPECT_TRUE(matches_cpu("min.dim", {random_tensor(sizes), dim}));
      EXPECT_TRUE(matches_cpu("var_mean.correction", {x, ints({dim})}));
    }
  }
}

TEST(GpuReduction, EverySetOfDimensionsInEveryLayout) {
  const Tensor x = whole_numbers({3, 4, 2, 8});
  for (const Tensor& laid_out :
       {x, misaligned(x), strided(x), column_major(x), x.contiguous(MemoryFormat::ChannelsLast),
        x.narrow(1, 0, 1).expand(x.sizes()), x.narrow(3, 4, 4)}) {
    for (int set = 1; set < 16; ++set) {
      DimVector dims;
      for (int dim = 0; dim < 4; ++dim) {
        if ((set >> dim & 1) != 0) dims.push_back(dim);
      }
      EXPECT_TRUE(matches_cpu("sum.dim_IntList", {laid_out, ints(dims), set % 2 == 0}, kExactly))
          << laid_out.strides() << " over " << IntArrayRef(dims);
    }
    EXPECT_TRUE(matches_cpu("max.dim", {laid_out, 1}));
  }
}

TEST(GpuReduction, EveryDtype) {
  for (const ScalarType dtype : kRealDtypes) {
    const Tensor x = random_tensor({7, 12}, dtype);
    for (const int64_t dim : {0, 1}) {
      for (const char* name : {"sum.dim_IntList", "amax", "amin", "any.dims", "all.dims"}) {
        EXPECT_TRUE(matches_cpu(name, {x, ints({dim})})) << name;
      }
      for (const char* name : {"prod.dim_int", "max.dim", "min.dim"}) {
        EXPECT_TRUE(matches_cpu(name, {x, dim})) << name;
      }
    }
    EXPECT_TRUE(matches_cpu("hash_tensor", {x, ints({1})}));
    if (!isFloatingType(dtype)) continue;
    for (const char* name :
         {"mean.dim", "var.correction", "std.correction", "std_mean.correction"}) {
      EXPECT_TRUE(matches_cpu(name, {x, ints({1})})) << name;
    }
    EXPECT_TRUE(matches_cpu("linalg_vector_norm", {x, 2, ints({0})}));
  }
}

TEST(GpuReduction, CastsItsInputFirst) {
  for (const ScalarType from : {kFloat, kHalf, kLong, kBool}) {
    const Tensor x = random_tensor({5, 6}, from, 0, 100);
    for (const ScalarType to : {kFloat, kDouble, kBFloat16, kByte, kBool, kComplexFloat}) {
      EXPECT_TRUE(matches_cpu("sum.dim_IntList", {x, ints({1}), false, to}));
    }
    EXPECT_TRUE(matches_cpu("mean.dim", {x, kNone, false, kHalf}));
  }
}

TEST(GpuReduction, ComplexNumbers) {
  for (const ScalarType dtype : {kFloat, kDouble}) {
    const Tensor z = complex_numbers({4, 9}, dtype);
    EXPECT_TRUE(matches_cpu("mean.dim", {z, ints({1})}));
    EXPECT_TRUE(matches_cpu("prod.dim_int", {z, 0}));
    EXPECT_TRUE(matches_cpu("all.dims", {z, kNone}));
  }
}

TEST(GpuReduction, EmptyAndSingleElements) {
  for (const DimVector& sizes : {DimVector{}, DimVector{0, 4}, DimVector{4, 0}}) {
    const Tensor x = random_tensor(sizes);
    for (const char* name : {"sum.dim_IntList", "mean.dim", "any.dims", "all.dims"}) {
      EXPECT_TRUE(matches_cpu(name, {x, ints({0})})) << name;
    }
    EXPECT_TRUE(matches_cpu("prod.dim_int", {x, 0}));
    EXPECT_TRUE(matches_cpu("var_mean.correction", {x, ints({0}), Scalar(-1)}));
  }
}

TEST(GpuReduction, ExtremesOfInfinitiesAndNans) {
  const Tensor x = random_tensor({4, 300});
  x[0].fill_(-kInfinity);
  x[1].fill_(kInfinity);
  x[2][299].fill_(NAN);
  x[2][41].fill_(NAN);
  x[3][7].fill_(kInfinity);
  for (const Tensor& laid_out : {x, column_major(x)}) {
    EXPECT_TRUE(matches_cpu("max.dim", {laid_out, 1}));
    EXPECT_TRUE(matches_cpu("min.dim", {laid_out, 1}));
    EXPECT_TRUE(matches_cpu("var_mean.correction", {laid_out, ints({1})}));
  }
}

TEST(GpuReduction, KeepsPrecision) {
  const Tensor offset = random_tensor({3, 5000}) + 1e4;
  EXPECT_TRUE(matches_cpu("var.correction", {offset, ints({1})}));
  const Tensor ones = random_tensor({100000}, kHalf).fill_(1);
  EXPECT_EQ(on_cpu(on_gpu(ones).mean()).item<float>(), 1);
}

TEST(GpuScan, EveryWayToShareOutLines) {
  for (const DimVector& sizes : kShapes) {
    const Tensor x = whole_numbers(sizes);
    for (const int64_t dim : {0, 1}) {
      if (sizes[dim] <= 3 && x.numel() > 1000) continue;
      SCOPED_TRACE(::testing::Message() << IntArrayRef(sizes) << " along " << dim);
      EXPECT_TRUE(matches_cpu("cumsum", {x, dim}, kExactly));
      if (x.numel() < 20000) {
        EXPECT_TRUE(matches_cpu("cummax", {x, dim}));
      }
    }
  }
  EXPECT_TRUE(matches_cpu("logcumsumexp", {random_tensor({4200}), 0}));
  EXPECT_TRUE(matches_cpu("cumsum", {random_tensor({5000}, kLong), 0}));
}

TEST(GpuScan, EveryDtype) {
  for (const ScalarType dtype : kRealDtypes) {
    const Tensor x = strided(random_tensor({9, 18}, dtype, -2, 3));
    for (const int64_t dim : {0, 1}) {
      for (const char* name : {"cumsum", "cumprod", "cummax", "cummin"}) {
        EXPECT_TRUE(matches_cpu(name, {x, dim})) << name;
      }
    }
    EXPECT_TRUE(matches_cpu("cumsum", {x, 1, kChar}));
    EXPECT_TRUE(matches_cpu("cumsum", {x, 1, kFloat}));
    if (isFloatingType(dtype)) {
      EXPECT_TRUE(matches_cpu("logcumsumexp", {x, 1}));
    }
  }
  for (const char* name : {"cumsum", "cumprod", "logcumsumexp"}) {
    EXPECT_TRUE(matches_cpu(name, {complex_numbers({3, 20}), 1})) << name;
  }
}

TEST(GpuScan, SpecialValuesAndSizes) {
  const Tensor x =
      tensor_with({-kInfinity, -kInfinity, 1, -0.0, 0, kInfinity, kInfinity, NAN, 2, NAN});
  for (const char* name : {"cumsum", "cumprod", "logcumsumexp", "cummax", "cummin"}) {
    for (const Tensor& input : {x, x.repeat({3}), random_tensor({}), random_tensor({0, 2})}) {
      EXPECT_TRUE(matches_cpu(name, {input, 0})) << name;
    }
  }
  EXPECT_TRUE(matches_cpu("logcumsumexp", {x.narrow(0, 0, 7).to(kComplexDouble), 0}));
}

TEST(GpuScan, Recurrence) {
  for (const bool reverse : {false, true}) {
    EXPECT_TRUE(matches_cpu("rush::_recurrence", {random_tensor({40, 9}),
                                                  random_tensor({40, 8}, kFloat, -1, 1), reverse}));
    EXPECT_TRUE(matches_cpu("rush::_recurrence",
                            {complex_numbers({2, 4}), complex_numbers({2, 3}), reverse}));
  }
  EXPECT_TRUE(
      matches_cpu("rush::_recurrence", {random_tensor({3, 1}), random_tensor({3, 0}), true}));
}

}  // namespace
}  // namespace rush::testing
