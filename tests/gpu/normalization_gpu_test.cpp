#include <array>
#include <cmath>
#include <limits>

#include <rushlight/tensor_operators.h>

#include "gpu/matches_cpu.h"

namespace rush::testing {
namespace {

constexpr double kEps = 1e-5;
const IValue kNone;

// Its sums over a few hundred elements have rounding errors within the default tolerance.
Tensor small_gradient(const Tensor& like) {
  return random_tensor(like.sizes(), like.dtype(), -0.25, 0.25);
}

// Over thousands of rows the CPU's float32 sums miss the tolerance themselves, so it uses float64.
Stack rms_norm_backward(Stack arguments) {
  const Tensor x = tensor_at(arguments, 1);
  const bool widens = x.is_cpu() && x.dtype() == kFloat;
  const auto convert = [widens](Stack values, ScalarType dtype) {
    for (IValue& value : values) {
      if (widens && value.is_tensor() && value.to_tensor().defined())
        value = Tensor(value.to_tensor()).to(dtype);
    }
    return values;
  };
  return convert(call("rush::_rms_norm_backward", convert(std::move(arguments), kDouble)), kFloat);
}

void expect_row_norms_match(const Tensor& x, const IValue& weight, const IValue& bias) {
  const IValue shape = ints({x.size(-1)});
  const Stack layer_norm{x, shape, weight, bias, kEps};
  EXPECT_TRUE(matches_cpu("native_layer_norm", layer_norm));
  EXPECT_TRUE(matches_cpu("rms_norm", {x, shape, weight, kEps}));
  const Stack saved = call("native_layer_norm", layer_norm);
  const Tensor grad = small_gradient(x);
  EXPECT_TRUE(matches_cpu("native_layer_norm_backward",
                          {grad, x, shape, saved[1], saved[2], weight, bias,
                           std::array{true, !weight.is_none(), !bias.is_none()}}));
  EXPECT_TRUE(matches_cpu(rms_norm_backward,
                          {grad, x, shape, weight, kEps, std::array{true, !weight.is_none()}}));
}

TEST(GpuRowNorm, EveryForm) {
  for (const int64_t width : {1, 7, 24, 197, 512, 768, 1027, 8192, 8201, 8204}) {
    SCOPED_TRACE(width);
    expect_row_norms_match(random_tensor({width > 2000 ? 1 : 5, width}), random_tensor({width}),
                           random_tensor({width}));
  }
}

TEST(GpuRowNorm, ManyRows) {
  for (const int64_t width : {1, 12}) {
    expect_row_norms_match(random_tensor({2, 1300, width}), random_tensor({width}), kNone);
  }
}

TEST(GpuRowNorm, EveryDtypeOfInputAndParameters) {
  for (const ScalarType dtype : kFloatDtypes) {
    const ScalarType wide = dtype == kDouble ? kDouble : kFloat;
    for (const int64_t width : {20, 21}) {
      const Tensor x = random_tensor({2, 3, width}, dtype);
      expect_row_norms_match(x, random_tensor({width}, dtype), random_tensor({width}, dtype));
      expect_row_norms_match(x, kNone, random_tensor({width}, wide));
    }
  }
  EXPECT_TRUE(
      matches_cpu("rms_norm", {random_tensor({3, 8}), ints({8}), random_tensor({8}, kDouble)}));
}

TEST(GpuRowNorm, OtherLayoutsAndEmptyTensors) {
  const Tensor x = random_tensor({2, 3, 4, 8});
  const Tensor weight = random_tensor({8});
  expect_row_norms_match(x, misaligned(weight), strided(weight));
  for (const Tensor& input : {misaligned(x), strided(x), x.contiguous(MemoryFormat::ChannelsLast),
                              random_tensor({0, 8})}) {
    expect_row_norms_match(input, weight, weight);
  }
  expect_row_norms_match(random_tensor({3, 0}), kNone, kNone);
  EXPECT_TRUE(matches_cpu("layer_norm", {x, ints({4, 8}), random_tensor({4, 8})}));
}

TEST(GpuRowNorm, OnlyTheParametersGradients) {
  const Tensor x = random_tensor({6, 12});
  const Tensor weight = random_tensor({12});
  const Stack saved = call("native_layer_norm", {x, ints({12}), weight, weight, kEps});
  EXPECT_TRUE(matches_cpu("native_layer_norm_backward",
                          {small_gradient(x), x, ints({12}), saved[1], saved[2], weight, weight,
                           std::array{false, true, false}}));
  EXPECT_TRUE(matches_cpu("rush::_rms_norm_backward", {small_gradient(x), x, ints({12}), weight,
                                                       kNone, std::array{false, true}}));
}

TEST(GpuRowNorm, LargeMeansAndSpecialValues) {
  const Tensor x = random_tensor({4, 100}) + 1e4;
  x[1][0].fill_(std::numeric_limits<double>::infinity());
  x[2][50].fill_(NAN);
  x[3].fill_(7);
  EXPECT_TRUE(matches_cpu("native_layer_norm", {x, ints({100}), kNone, kNone, kEps}));
  EXPECT_TRUE(matches_cpu("rms_norm", {x, ints({100})}));
}

void expect_channel_norms_match(const Tensor& x, const IValue& weight, int64_t groups) {
  const int64_t channels = x.size(1);
  const Tensor grad = small_gradient(x);
  const Stack batch_norm{x, weight, weight, kEps};
  const Stack batch = call("rush::_normalize_batch", batch_norm);
  EXPECT_TRUE(matches_cpu("rush::_normalize_batch", batch_norm));
  EXPECT_TRUE(matches_cpu("rush::_channel_moments", {x}));
  EXPECT_TRUE(
      matches_cpu("rush::_normalize_channels", {x, weight, kNone, batch[1], batch[2], kEps}));
  for (const bool measured : {true, false}) {
    EXPECT_TRUE(matches_cpu("rush::_channel_norm_backward",
                            {grad, x, weight, batch[1], batch[3], kNone, measured, true}));
  }
  const Stack group_norm{x, weight, weight, x.size(0), channels, x[0][0].numel(), groups, kEps};
  const Stack group = call("native_group_norm", group_norm);
  EXPECT_TRUE(matches_cpu("native_group_norm", group_norm));
  EXPECT_TRUE(matches_cpu("rush::_channel_norm_backward",
                          {grad, x, weight, group[1], group[2], groups, true, true}));
}

TEST(GpuChannelNorm, BothFormats) {
  for (const DimVector& sizes : {DimVector{2, 8, 4, 4}, DimVector{3, 6, 3, 5},
                                 DimVector{2, 260, 1, 3}, DimVector{2, 4, 51, 47}}) {
    SCOPED_TRACE(::testing::Message() << IntArrayRef(sizes));
    const Tensor x = random_tensor(sizes);
    for (const Tensor& input : {x, x.contiguous(MemoryFormat::ChannelsLast)}) {
      expect_channel_norms_match(input, random_tensor({sizes[1]}), 2);
    }
  }
}

TEST(GpuChannelNorm, EveryDtypeOfInputAndParameters) {
  for (const ScalarType dtype : kFloatDtypes) {
    const Tensor x = random_tensor({3, 4, 2, 6}, dtype);
    expect_channel_norms_match(x, random_tensor({4}, dtype), 4);
    expect_channel_norms_match(x.contiguous(MemoryFormat::ChannelsLast),
                               random_tensor({4}, dtype == kDouble ? kDouble : kFloat), 1);
  }
}

TEST(GpuChannelNorm, OtherRanksAndLayouts) {
  for (const Tensor& x :
       {random_tensor({9, 8}), strided(random_tensor({2, 8, 4})),
        misaligned(random_tensor({2, 8, 4})),
        random_tensor({2, 8, 2, 3, 2}).contiguous(MemoryFormat::ChannelsLast3d)}) {
    expect_channel_norms_match(x, kNone, 2);
  }
}

TEST(GpuChannelNorm, LargeMeans) {
  const Tensor x = random_tensor({2, 4, 50}) + 1e4;
  EXPECT_TRUE(matches_cpu("rush::_normalize_batch", {x, kNone, kNone, kEps}));
  EXPECT_TRUE(matches_cpu("group_norm", {x, 2}));
}

TEST(GpuChannelNorm, NoInputGradientAndNoElements) {
  for (const int64_t batch : {0, 1}) {
    const Tensor x = random_tensor({batch, 4, 5});
    const Tensor statistic = random_tensor({4}, kFloat, 1, 2);
    const Tensor of_groups = random_tensor({batch, 2}, kFloat, 1, 2);
    EXPECT_TRUE(matches_cpu("rush::_channel_norm_backward",
                            {x, x, kNone, statistic, statistic, kNone, true, false}));
    EXPECT_TRUE(matches_cpu("rush::_channel_norm_backward",
                            {x, x, kNone, of_groups, of_groups, 2, true, false}));
    EXPECT_TRUE(matches_cpu("rush::_channel_moments", {x}));
    EXPECT_TRUE(matches_cpu("group_norm", {x, 2}));
  }
}

TEST(GpuWeightNorm, EveryDimensionAndDtype) {
  for (const ScalarType dtype : {kFloat, kHalf, kBFloat16}) {
    for (const int64_t dim : {-1, 0, 1, 2}) {
      const Tensor v = random_tensor({5, 3, 8}, dtype);
      const Stack forward{v, random_tensor({dim == -1 ? 1 : v.size(dim)}, dtype), dim};
      EXPECT_TRUE(matches_cpu("_weight_norm_interface", forward));
      EXPECT_TRUE(matches_cpu("_weight_norm_interface_backward",
                              {strided(small_gradient(v)), v, forward[1],
                               call("_weight_norm_interface", forward)[1], dim}));
    }
  }
  EXPECT_TRUE(
      matches_cpu("_weight_norm_interface", {random_tensor({4, 8}, kHalf), random_tensor({4}), 0}));
}

}  // namespace
}  // namespace rush::testing
