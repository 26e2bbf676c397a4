// The int8 operators, against float64 ones on the values that their levels stand for.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include <rushlight/error.h>
#include <rushlight/ops/convolution.h>
#include <rushlight/ops/empty.h>
#include <rushlight/ops/full.h>
#include <rushlight/ops/linear.h>

#include "backends/product_support.h"
#include "internal_ops/_int8_convolution.h"
#include "internal_ops/_int8_linear.h"
#include "internal_ops/_pack_int8_weight.h"

namespace rush {
namespace {

using cpu::testing::draw;
using cpu::testing::draw_flag;

Tensor noise(IntArrayRef sizes, uint64_t seed) {
  Tensor tensor = empty(sizes);
  const std::vector<float> values = cpu::testing::noise<float>(tensor.numel(), seed);
  std::copy(values.begin(), values.end(), tensor.data_ptr<float>());
  return tensor;
}

// From -1 to 1, with two of its dimensions perhaps swapped in memory.
Tensor draw_floats(DimVector sizes) {
  const int64_t last = static_cast<int64_t>(sizes.size()) - 1;
  const int64_t first = draw(0, last);
  const int64_t second = draw(0, last);
  std::swap(sizes[first], sizes[second]);
  return noise(sizes, draw(0, 1 << 30)).transpose(first, second);
}

ScalarType draw_dtype() { return draw_flag() ? kChar : kByte; }
int least_of(ScalarType dtype) { return dtype == kChar ? INT8_MIN : 0; }

// Many are at the ends of the range.
Tensor draw_levels(IntArrayRef sizes, ScalarType dtype) {
  return draw_floats(sizes).mul(200).add(128).clamp(0, 255).floor().add(least_of(dtype)).to(dtype);
}

// With parameters for all of it, or for each index of its first dimension.
struct Quantized {
  Quantized(IntArrayRef sizes, int64_t parameters)
      : levels(draw_levels(sizes, draw_dtype())),
        scales(draw_floats({parameters}).add(2).div(256)),
        zero_points(draw_levels({parameters}, levels.dtype()).to(kFloat).mul(draw(0, 1))) {}

  Tensor values() const {
    DimVector sizes(levels.dim(), 1);
    sizes[0] = scales.numel();
    return levels.to(kDouble).sub(zero_points.view(sizes)).mul(scales.view(sizes));
  }

  Tensor levels;
  Tensor scales;
  Tensor zero_points;
};

Tensor as_matrix(const Tensor& weight) { return weight.movedim(1, -1).flatten(1).contiguous(); }

// What follows the sums.
struct Ending {
  explicit Ending(const Tensor& product) : expected(product) {
    DimVector along_channels(product.dim(), 1);
    along_channels[1] = product.size(1);
    if (draw_flag()) {
      bias = draw_floats({product.size(1)});
      expected = expected.add(bias->view(along_channels));
    }
    if (draw_flag()) {
      residual = draw_floats(product.sizes());
      expected = expected.add(*residual);
    } else if (draw_flag()) {
      const Quantized addend(product.sizes(), 1);
      residual = addend.levels;
      residual_levels = {addend.scales.item<double>(), addend.zero_points.item<double>()};
      expected = expected.add(addend.values());
    }
    if (draw_flag()) {
      activation = static_cast<int64_t>(Activation::Relu);
      expected = expected.relu();
    }
    if (draw_flag()) {
      dtype = draw_dtype();
      const double least = least_of(dtype);
      result_levels = {0.25, least + static_cast<double>(draw(0, 255)), least + 3, least + 250};
      expected = expected.div(0.25).add(result_levels[1]).clamp(result_levels[2], result_levels[3]);
    }
  }

  void check(const Tensor& actual) const {
    RC_ASSERT(actual.dtype() == dtype && actual.sizes() == expected.sizes());
    const double rounding = dtype == kFloat ? 0 : 0.5;
    const double limit = rounding + 2e-6 * (expected.abs().max().item<double>() + 256);
    RC_ASSERT(expected.sub(actual).abs().max().item<double>() <= limit);
  }

  Tensor expected;
  std::optional<Tensor> bias;
  std::optional<Tensor> residual;
  int64_t activation = 0;
  std::vector<double> residual_levels;
  std::vector<double> result_levels;
  ScalarType dtype = kFloat;
};

RC_GTEST_PROP(Int8Linear, MultipliesLevelsExactly, ()) {
  const int64_t rows = draw(1, 70);
  const int64_t depth = draw(1, 150);
  const int64_t columns = draw(1, 100);
  const Quantized input({rows, depth}, draw_flag() ? rows : 1);
  const Quantized weight({columns, depth}, draw_flag() ? columns : 1);
  const Tensor packed =
      _pack_int8_weight(as_matrix(weight.levels), weight.scales, weight.zero_points);
  const Ending end(linear(input.values(), weight.values()));
  end.check(_int8_linear(input.levels, input.scales, input.zero_points, packed, {columns, depth},
                         end.bias, end.residual, end.activation, 0, 0, end.residual_levels,
                         end.result_levels, end.dtype));
}

RC_GTEST_PROP(Int8Convolution, MultipliesLevelsExactly, ()) {
  DimVector input_sizes{draw(1, 3), draw(1, 20)};
  DimVector weight_sizes{draw(1, 40), input_sizes[1]};
  DimVector stride;
  DimVector padding;
  DimVector dilation;
  const bool is_pointwise = draw(0, 3) == 0;
  for (int64_t rank = draw(1, 3); rank > 0; --rank) {
    weight_sizes.push_back(is_pointwise ? 1 : draw(1, 3));
    stride.push_back(draw(1, 3));
    padding.push_back(is_pointwise ? 0 : draw(0, 2));
    dilation.push_back(draw(1, 2));
    input_sizes.push_back((weight_sizes.back() - 1) * dilation.back() + draw(1, 4));
  }
  const Quantized input(input_sizes, 1);
  const Quantized weight(weight_sizes, weight_sizes[0]);
  const Tensor packed =
      _pack_int8_weight(as_matrix(weight.levels), weight.scales, weight.zero_points);
  const Ending end(
      convolution(input.values(), weight.values(), {}, stride, padding, dilation, false, {0}, 1));
  end.check(_int8_convolution(input.levels, input.scales, input.zero_points, packed, weight_sizes,
                              end.bias, end.residual, end.activation, 0, 0, end.residual_levels,
                              end.result_levels, end.dtype, stride, padding, dilation));
}

// Its weights are too large to stay in a cache, its rows take several blocks, and its sums are the
// largest there can be.
TEST(Int8Linear, GivesPlainSumsAtTheGreatestDepth) {
  constexpr int64_t kDepth = 32768;
  const Tensor input = full({70, kDepth}, 255, kByte);
  input.select(0, 69).fill_(1);
  const Tensor packed = _pack_int8_weight(full({65, kDepth}, -128, kChar), {}, {});
  const Tensor sums =
      _int8_linear(input, {}, {}, packed, {65, kDepth}, {}, {}, 0, 0, 0, {}, {}, kInt);
  EXPECT_TRUE(sums.narrow(0, 0, 69).eq(-128 * 255 * kDepth).all().item<bool>());
  EXPECT_TRUE(sums.select(0, 69).eq(-128 * kDepth).all().item<bool>());
  EXPECT_THROW(_pack_int8_weight(full({1, kDepth + 1}, 1, kChar), {}, {}), Error);
}

// A linear layer, or a convolution with a padding of 1.
Tensor in_int8(const Tensor& input, const Tensor& weight, bool rotate = false) {
  const Tensor packed = _pack_int8_weight(as_matrix(weight), {}, {}, rotate);
  if (weight.dim() == 2) {
    return _int8_linear(input, {}, {}, packed, weight.sizes(), {}, {}, 0, 0, 0, {}, {}, kFloat);
  }
  return _int8_convolution(input, {}, {}, packed, weight.sizes(), {}, {}, 0, 0, 0, {}, {}, kFloat,
                           {1}, {1}, {1});
}

double relative_error(const Tensor& actual, const Tensor& expected) {
  const Tensor exact = expected.to(kDouble);
  return std::sqrt(exact.sub(actual).square().sum().div(exact.square().sum()).item<double>());
}

// For values spread evenly from -1 to 1, an input's step is 2/255, and a weight's at most 8/124 (at
// which a lane's eight weights all fit) but seldom above 6/124. Rounding errs by a step over the
// root of 12, and the values' own deviation is 2 over that root.
constexpr double kExpectedError = 3.0 / 124;

RC_GTEST_PROP(Int8Linear, RoundsEachRowOfFloatsByItself, ()) {
  const int64_t rows = draw(1, 40);
  const int64_t depth = draw(64, 200);
  const Tensor sizes = draw_floats({rows, 1}).mul(60).exp();
  const Tensor input = draw_floats({rows, depth}).mul(sizes);
  const Tensor weight = draw_floats({draw(150, 200), depth});
  const bool rotate = draw_flag();
  const Tensor actual = in_int8(input, weight, rotate);
  RC_ASSERT(relative_error(actual.div(sizes), linear(input, weight).div(sizes)) < kExpectedError);
  const int64_t row = draw(0, rows - 1);
  RC_ASSERT(in_int8(input.select(0, row), weight, rotate).equal(actual.select(0, row)));
}

// The outlier's row gets steps a third as large. The weights' share of the error stays.
TEST(Int8Linear, SpreadsAnOutlierByRotating) {
  const Tensor input = noise({9, 128}, 1);
  const Tensor weight = noise({2048, 128}, 2);
  input.select(1, 70).fill_(50);
  const Tensor expected = linear(input, weight);
  EXPECT_LT(relative_error(in_int8(input, weight, true), expected),
            relative_error(in_int8(input, weight), expected) * 0.8);
}

TEST(Int8Convolution, RoundsEachImageOfFloatsByItself) {
  const Tensor weight = noise({33, 24, 3, 3}, 1);
  const Tensor input = noise({3, 41, 43, 24}, 2).movedim(3, 1);
  input.select(0, 1).relu_().mul_(1000);
  const Tensor actual = in_int8(input, weight);
  const Tensor expected = convolution(input, weight, {}, {1}, {1}, {1}, false, {0}, 1);
  for (int64_t i = 0; i < 3; ++i) {
    EXPECT_LT(relative_error(actual.select(0, i), expected.select(0, i)), kExpectedError);
    EXPECT_TRUE(in_int8(input.narrow(0, i, 1).contiguous(), weight).equal(actual.narrow(0, i, 1)));
  }
}

TEST(Int8Operators, MakeNaNOfWhatIsNotFiniteAndKeepZeros) {
  for (const Tensor& weight : {noise({20, 37}, 1), noise({20, 37, 3}, 1)}) {
    for (const float bad : {NAN, INFINITY, -INFINITY}) {
      for (const int64_t place : {0, 20, 36}) {
        const Tensor input = noise(weight.narrow(0, 0, 3).sizes(), 2);
        input.select(0, 0).select(0, place).fill_(bad);
        input.select(0, 1).zero_();
        const Tensor out = in_int8(input, weight);
        EXPECT_TRUE(out.select(0, 0).isnan().all().item<bool>());
        EXPECT_TRUE(out.select(0, 1).eq(0).all().item<bool>());
        EXPECT_TRUE(out.select(0, 2).isfinite().all().item<bool>());

        // The input's rows now serve as output channels.
        const Tensor channels = in_int8(weight, input);
        EXPECT_TRUE(channels.select(1, 0).isnan().all().item<bool>());
        EXPECT_TRUE(channels.select(1, 1).eq(0).all().item<bool>());
        EXPECT_TRUE(channels.select(1, 2).isfinite().all().item<bool>());
      }
    }
  }
}

TEST(Int8Linear, TakesTheWholeRangeOfFloat32) {
  const Tensor weight = noise({150, 64}, 1).mul(1e-4);
  const Tensor input = noise({5, 64}, 2).mul(3e38);
  for (const bool rotate : {false, true}) {
    EXPECT_LT(relative_error(in_int8(input, weight, rotate), linear(input, weight)),
              kExpectedError);
  }
  EXPECT_EQ(in_int8(empty({0, 3, 64}), weight).sizes(), IntArrayRef({0, 3, 150}));
}

TEST(Int8Operators, RefuseWhatDoesNotFit) {
  const Tensor levels = full({4, 20}, 1, kChar);
  const Tensor packed = _pack_int8_weight(levels, {}, {});
  const auto product = [&](IntArrayRef weight_size, const std::optional<Tensor>& scales,
                           ArrayRef<double> result_levels) {
    return _int8_linear(levels, scales, {}, packed, weight_size, {}, {}, 0, 0, 0, {}, result_levels,
                        kByte);
  };
  EXPECT_TRUE(product({4, 20}, {}, {2, 1, 0, 255}).eq(11).all().item<bool>());
  EXPECT_THROW(product({40, 20}, {}, {2, 1, 0, 255}), Error);
  EXPECT_THROW(product({4, 21}, {}, {2, 1, 0, 255}), Error);
  EXPECT_THROW(product({4, 20}, noise({3}, 1), {2, 1, 0, 255}), Error);
  EXPECT_THROW(product({4, 20}, {}, {2, -1, 0, 255}), Error);
  EXPECT_THROW(product({4, 20}, {}, {}), Error);
  EXPECT_THROW(_pack_int8_weight(levels, {}, {}, true), Error);
  EXPECT_THROW(_pack_int8_weight(levels.t(), {}, {}), Error);
  EXPECT_THROW(_pack_int8_weight(levels, {}, full({1}, 128.0)), ValueError);
}

}  // namespace
}  // namespace rush
