// Matrix products, convolutions and their int8 forms.

#include <cmath>

#include <rushlight/error.h>

#include "gpu/matches_cpu.h"
#include "gpu/restored_switches.h"
#include "ops/epilogue.h"

namespace rush::testing {
namespace {

const IValue kNone;
const IValue kNoNumbers = ArrayRef<double>();
constexpr int64_t kActivations = static_cast<int64_t>(Activation::Hardswish) + 1;

IValue reals(ArrayRef<double> list) { return list; }

// Sums of their products are exact in any order, and in the half types if they are short.
Tensor whole_numbers(IntArrayRef sizes, ScalarType dtype = kFloat) {
  return random_tensor(sizes, kLong, -2, 3).to(dtype);
}

Tensor fractions(IntArrayRef sizes, ScalarType dtype = kFloat) {
  return random_tensor(sizes, dtype, -1, 1);
}

Tensor channels_last(const Tensor& tensor) {
  return tensor.movedim(1, -1).contiguous().movedim(-1, 1);
}

Tensor as_is(const Tensor& tensor) { return tensor; }
Tensor first_row_repeated(const Tensor& tensor) {
  return tensor.narrow(-2, 0, 1).expand(tensor.sizes());
}
Tensor with_long_rows(const Tensor& tensor) {
  return tensor.repeat({1, 2}).narrow(-1, 1, tensor.size(-1));
}
constexpr Tensor (*kLayouts[])(const Tensor&) = {as_is,      column_major,   strided,
                                                 misaligned, with_long_rows, first_row_repeated};

TEST(Product, TakesEveryDtype) {
  for (const ScalarType dtype : kRealDtypes) {
    if (dtype == kBool) continue;
    const Tensor left = whole_numbers({2, 17, 19}, dtype);
    const Tensor right = whole_numbers({2, 19, 18}, dtype);
    EXPECT_TRUE(matches_cpu("mm", {left[0], right[1]}, kExactly));
    EXPECT_TRUE(
        matches_cpu("baddbmm", {whole_numbers({17, 1}, dtype), left, right, 2, 3}, kExactly));
    EXPECT_TRUE(matches_cpu("addmm", {whole_numbers({18}, dtype), left[1], right[0]}, kExactly));
  }
}

TEST(Product, WrapsIntegers) {
  const Tensor large = random_tensor({3, 3}, kLong, 1e17, 1e18);
  EXPECT_TRUE(matches_cpu("mm", {large, large}));
}

TEST(Product, TakesAnyStrides) {
  for (const auto one : kLayouts) {
    for (const auto other : kLayouts) {
      EXPECT_TRUE(matches_cpu("addmm", {other(fractions({3, 4})), one(fractions({3, 5})),
                                        other(fractions({5, 4})), 0.5, -2}));
    }
    EXPECT_TRUE(matches_cpu("mm", {one(fractions({1, 5})), one(fractions({5, 1}))}));
    EXPECT_TRUE(matches_cpu("mm", {one(fractions({4, 1})), one(fractions({1, 3}))}));
  }
  const Tensor shared = fractions({5, 3}).expand({2, 5, 3});
  EXPECT_TRUE(matches_cpu("baddbmm", {fractions({2, 3, 3}), fractions({2, 3, 5}), shared}));
  EXPECT_TRUE(matches_cpu("baddbmm", {fractions({3, 3}), column_major(fractions({2, 3, 5})),
                                      strided(fractions({5, 3})).expand({2, 5, 3})}));
  EXPECT_TRUE(
      matches_cpu("addmm", {misaligned(fractions({4})), fractions({3, 5}), fractions({5, 4})}));
  EXPECT_TRUE(matches_cpu("addmm_", {fractions({3, 4}), fractions({3, 5}), fractions({5, 4})}));
}

TEST(Product, TakesEmptyMatrices) {
  EXPECT_TRUE(matches_cpu("mm", {fractions({0, 3}), fractions({3, 2})}));
  EXPECT_TRUE(matches_cpu("bmm", {fractions({0, 2, 3}), fractions({0, 3, 2})}));
  for (const ScalarType dtype : kFloatDtypes) {
    const Tensor left = fractions({2, 0}, dtype);
    const Tensor right = fractions({0, 3}, dtype);
    EXPECT_TRUE(matches_cpu("addmm", {fractions({3}, dtype), left, right}));
    EXPECT_TRUE(matches_cpu("addmm", {fractions({2, 3}, dtype), left, right, 0.5}));
  }
}

TEST(Product, IgnoresTheAddendIfBetaIsZero) {
  EXPECT_TRUE(
      matches_cpu("addmm", {tensor_with({NAN, NAN}), fractions({3, 5}), fractions({5, 2}), 0}));
}

TEST(Product, CutsUpABatchThatExceedsAGrid) {
  const int64_t count = 65537;
  EXPECT_TRUE(matches_cpu(
      "baddbmm", {fractions({count, 1, 1}), fractions({count, 1, 1}), fractions({count, 1, 1})}));
}

TEST(Product, MultipliesGroups) {
  const Tensor ends = tensor_with({2, 2, 5}, kInt);
  EXPECT_TRUE(matches_cpu("_grouped_mm", {fractions({6, 4}), fractions({3, 4, 2}), ends}));
  EXPECT_TRUE(matches_cpu("_grouped_mm", {fractions({3, 2, 4}), fractions({4, 6}), strided(ends)}));
  EXPECT_TRUE(matches_cpu("_grouped_mm", {fractions({2, 6}), fractions({6, 4}), ends}));
  EXPECT_TRUE(fails_like_cpu("_grouped_mm", {fractions({4, 4}), fractions({3, 4, 2}), ends},
                             "offs must not"));
}

// TF32 would drop the last bit of each factor.
TEST(Product, KeepsFloat32ExactByDefault) {
  const Tensor values = tensor_with({1 + 0x1p-16}).expand({64, 64}).contiguous();
  const Tensor ones = tensor_with({1}).expand({64, 64}).contiguous();
  EXPECT_TRUE(matches_cpu("mm", {values, ones}, kExactly));
  EXPECT_TRUE(matches_cpu("conv2d", {values.view({1, 64, 8, 8}), ones.view({16, 64, 2, 2})},
                          Tolerance{2e-6}));
}

// Each half of the sum has more bits than the dtype, and they nearly cancel.
TEST(Product, SumsHalfTypesInFloat32UnlessAllowed) {
  const RestoredSwitches restored;
  for (const bool allows_split : {true, false}) {
    globalContext().setAllowFP16ReductionCuBLAS(false, allows_split);
    globalContext().setAllowBF16ReductionCuBLAS(false, allows_split);
    for (const ScalarType dtype : {kHalf, kBFloat16})
      EXPECT_TRUE(matches_cpu("mm", cancelling_factors(dtype), kExactly));
  }
}

// The arguments are those of `_packed_linear`, with the weight for its packed form.
Stack packed_linear(Stack arguments) {
  arguments[1] = result_of("rush::_pack_linear_weight", {arguments[1]});
  return call("rush::_packed_linear", arguments);
}

TEST(PackedLinear, AppliesEachActivation) {
  for (int64_t activation = 0; activation < kActivations; ++activation) {
    for (const int64_t outputs : {8, 7}) {
      EXPECT_TRUE(matches_cpu(packed_linear, {fractions({2, 3, 5}), fractions({outputs, 5}),
                                              outputs, fractions({outputs}),
                                              fractions({2, 3, outputs}), activation, 0.25, 0.75}));
    }
    EXPECT_TRUE(matches_cpu(packed_linear, {fractions({5}), fractions({4, 5}), 4, kNone, kNone,
                                            activation, -0.5, 0.5}));
  }
}

TEST(PackedLinear, KeepsANaNThroughRelu) {
  EXPECT_TRUE(matches_cpu(packed_linear, {tensor_with({1, NAN}), fractions({8, 2}), 8,
                                          fractions({8}), kNone, 1, 0.0, 0.0}));
}

TEST(PackedLinear, TakesAnyStrides) {
  for (const auto layout : kLayouts) {
    EXPECT_TRUE(matches_cpu(packed_linear,
                            {layout(fractions({3, 5})), layout(fractions({4, 5})), 4,
                             misaligned(fractions({4})), layout(fractions({3, 4})), 1, 0.0, 0.0}));
  }
  EXPECT_TRUE(
      matches_cpu(packed_linear, {column_major(fractions({2, 3, 5})), fractions({4, 5}), 4,
                                  strided(fractions({4})), fractions({3, 1}), 6, 0.0, 0.0}));
  EXPECT_TRUE(matches_cpu(packed_linear, {fractions({3, 0}), fractions({4, 0}), 4, fractions({4}),
                                          kNone, 1, 0.0, 0.0}));
}

TEST(PackedLinear, ServesAsAnEmbedding) {
  const auto look_up = [](const Stack& x) {
    return call("rush::_packed_embedding",
                {result_of("rush::_pack_linear_weight", {x[0]}), 5, x[1]});
  };
  const Tensor weight = fractions({5, 300});
  for (const ScalarType dtype : {kLong, kInt})
    EXPECT_TRUE(matches_cpu(look_up, {weight, random_tensor({2, 3}, dtype, 0, 5)}, kExactly));
  for (const double index : {5, -1})
    EXPECT_THROW(
        on_cpu(tensor_at(look_up({on_gpu(weight), on_gpu(tensor_with({index}, kLong))}), 0)),
        IndexError);
}

struct Layer {
  DimVector input, weight, stride, padding, dilation;
  int64_t groups = 1;
  bool transposed = false;
  DimVector output_padding = {0};

  int64_t outputs() const { return transposed ? weight[1] * groups : weight[0]; }
  Stack window() const {
    return {ints(stride), ints(padding), ints(dilation), transposed, ints(output_padding), groups};
  }
};

const Layer kLayers[] = {
    {{2, 3, 9}, {4, 3, 3}, {2}, {1}, {2}},
    {{2, 4, 6, 5}, {8, 2, 3, 2}, {2, 1}, {1, 0}, {1, 2}, 2},
    {{1, 4, 4, 4}, {4, 1, 3, 3}, {1}, {1}, {1}, 4},
    {{2, 1, 4, 4}, {3, 1, 2, 2}, {1}, {0}, {1}},
    {{2, 5, 3, 2}, {8, 5, 1, 1}, {1}, {0}, {1}},
    {{1, 2, 3, 4, 3}, {3, 2, 2, 3, 1}, {1, 2, 1}, {1, 1, 0}, {1}},
    {{2, 4, 3, 3}, {4, 3, 3, 2}, {2, 3}, {1, 0}, {1}, 2, true, {1, 2}},
    // The result reaches past where a window could start, which cuDNN cannot describe.
    {{2, 4, 3}, {4, 1, 2}, {2}, {1}, {3}, 2, true, {2}},
};

Stack joined(Stack first, const Stack& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

void expect_both_passes(const Layer& layer, ScalarType dtype, Tensor (*layout)(const Tensor&)) {
  const Tensor input = layout(whole_numbers(layer.input, dtype));
  const Tensor weight = layout(whole_numbers(layer.weight, dtype));
  const Stack forward =
      joined({input, weight, strided(whole_numbers({layer.outputs()}, dtype))}, layer.window());
  EXPECT_TRUE(matches_cpu("convolution", forward));
  if (!isFloatingType(dtype)) return;
  const Tensor gradient = layout(whole_numbers(result_of("convolution", forward).sizes(), dtype));
  EXPECT_TRUE(matches_cpu("convolution_backward",
                          joined(joined({gradient, input, weight, kNone}, layer.window()),
                                 {std::array{true, true, false}})));
}

TEST(Convolution, TakesEveryDtype) {
  for (const Layer& layer : kLayers) {
    for (const ScalarType dtype : {kFloat, kDouble, kHalf, kBFloat16, kLong})
      expect_both_passes(layer, dtype, as_is);
  }
}

TEST(Convolution, TakesAnyStrides) {
  for (const Layer& layer : kLayers) {
    for (const auto layout : {channels_last, strided, misaligned})
      expect_both_passes(layer, kFloat, layout);
  }
  expect_both_passes(kLayers[1], kHalf, channels_last);
  expect_both_passes(kLayers[6], kInt, channels_last);
}

TEST(Convolution, TakesOneInputChannelWithAChannelsLastWeight) {
  const Tensor weight = fractions({3, 2, 2, 1}).movedim(-1, 1);
  EXPECT_TRUE(matches_cpu("conv2d", {fractions({2, 1, 4, 4}), weight}));
}

TEST(Convolution, TakesAnEmptyBatch) {
  EXPECT_TRUE(matches_cpu("conv2d", {fractions({0, 2, 4, 4}), fractions({3, 2, 2, 2})}));
}

TEST(Convolution, GivesTheSameBitsInDeterministicMode) {
  const RestoredSwitches restored;
  globalContext().setDeterministicCuDNN(true);
  const Stack arguments = joined({on_gpu(fractions({2, 8, 3, 3})), on_gpu(fractions({2, 4, 6, 5})),
                                  on_gpu(fractions({8, 2, 3, 2})), kNone},
                                 joined(kLayers[1].window(), {std::array{true, true, false}}));
  const Stack first = call("convolution_backward", arguments);
  const Stack second = call("convolution_backward", arguments);
  for (const int i : {0, 1})
    EXPECT_TRUE(is_close(tensor_at(first, i), tensor_at(second, i), kExactly));
}

TEST(Convolution, MatchesInBenchmarkMode) {
  const RestoredSwitches restored;
  globalContext().setBenchmarkCuDNN(true);
  expect_both_passes(kLayers[1], kFloat, as_is);
}

TEST(PackedConvolution, ScalesAddsAndActivates) {
  int64_t activation = 0;
  for (const Layer& layer : kLayers) {
    const auto convolve = [&](const Stack& x) {
      const Tensor packed =
          result_of("rush::_pack_convolution_weight",
                    {x[1], x[2], ints(layer.stride), ints(layer.padding), ints(layer.dilation),
                     layer.transposed, layer.groups, ints({})});
      return call("rush::_packed_convolution",
                  joined(joined({x[0], packed, ints(layer.weight), x[3], x[4]}, layer.window()),
                         {activation, 0.25, 0.75}));
    };
    const Tensor input = fractions(layer.input);
    const Tensor weight = fractions(layer.weight);
    const Tensor channels = fractions({layer.outputs()});
    const Tensor residual =
        fractions(result_of("convolution", joined({input, weight, kNone}, layer.window())).sizes());
    for (const auto layout : {channels_last, as_is}) {
      activation = (activation + 1) % kActivations;
      EXPECT_TRUE(matches_cpu(
          convolve, {layout(input), weight, strided(channels), channels, layout(residual)}));
    }
    EXPECT_TRUE(matches_cpu(convolve, {input, weight, kNone, kNone, residual.narrow(-1, 0, 1)}));
    EXPECT_TRUE(matches_cpu(convolve, {input, weight, kNone, kNone, kNone}));
  }
}

Tensor levels(IntArrayRef sizes, ScalarType dtype) {
  return dtype == kChar ? random_tensor(sizes, kChar, -128, 128)
                        : random_tensor(sizes, kByte, 0, 256);
}

// Powers of two, so that both devices round alike.
Tensor scales(int64_t count) {
  return tensor_with({0x1p-7, 0x1p-8}).index_select(0, random_tensor({count}, kLong, 0, 2));
}

// The fourth argument is a weight of (out, depth), and the last two are its scales and zero points.
std::function<Stack(const Stack&)> with_packing(const char* name) {
  return [=](Stack x) {
    x[3] = result_of("rush::_pack_int8_weight", {x[3], x[x.size() - 2], x.back()});
    x.resize(x.size() - 2);
    return call(name, x);
  };
}

TEST(Int8, MultipliesLevelsExactly) {
  const auto linear = with_packing("rush::_int8_linear");
  for (const ScalarType of_input : {kChar, kByte}) {
    for (const ScalarType of_weight : {kChar, kByte}) {
      for (const int64_t depth : {37, 600}) {
        const Tensor input = strided(levels({3, depth}, of_input));
        const Tensor weight = levels({16, depth}, of_weight);
        EXPECT_TRUE(
            matches_cpu(linear, {input, kNone, kNone, weight, ints({16, depth}), kNone, kNone, 0,
                                 0.0, 0.0, kNoNumbers, kNoNumbers, kInt, kNone, kNone}));
        EXPECT_TRUE(matches_cpu(
            linear, {input, scales(3), levels({3}, of_input).to(kFloat), weight, ints({16, depth}),
                     fractions({16}), column_major(fractions({3, 16})), 1, 0.0, 0.0, kNoNumbers,
                     kNoNumbers, kFloat, scales(16), levels({16}, of_weight).to(kFloat)}));
      }
    }
  }
}

TEST(Int8, ReadsAndWritesLevels) {
  for (const ScalarType dtype : {kChar, kByte}) {
    EXPECT_TRUE(
        matches_cpu(with_packing("rush::_int8_linear"),
                    {levels({5, 20}, kByte), scales(1), tensor_with({120}), levels({7, 20}, kChar),
                     ints({7, 20}), kNone, levels({5, 7}, dtype), 0, 0.0, 0.0, reals({0x1p-6, 3}),
                     reals({0x1p-4, 50, 10, 100}), dtype, scales(7), kNone}));
  }
}

// Floats get their levels on the device. These have the range that makes each step 2^-5.
Tensor floats_on_levels(IntArrayRef sizes) {
  const Tensor values = random_tensor(sizes, kLong, -100, 150).to(kFloat).div(32);
  values.flatten(1).select(1, 0).fill_(-100.0 / 32);
  values.flatten(1).select(1, -1).fill_(154.9 / 32);
  return values;
}

TEST(Int8, ChoosesLevelsForEachRow) {
  const Tensor input = floats_on_levels({4, 600});
  input.select(0, 1).mul_(4);
  input.select(0, 2).select(0, 77).fill_(INFINITY);
  input.select(0, 3).zero_();
  EXPECT_TRUE(matches_cpu(with_packing("rush::_int8_linear"),
                          {input, kNone, kNone, levels({5, 600}, kChar), ints({5, 600}), kNone,
                           kNone, 0, 0.0, 0.0, kNoNumbers, kNoNumbers, kFloat, scales(5), kNone}));
}

TEST(Int8, ConvolvesWithPaddingAtTheZeroPoint) {
  const Layer layers[] = {{{2, 3, 6, 5}, {5, 3, 3, 2}, {2, 1}, {1, 2}, {1, 2}},
                          {{1, 16, 4, 4}, {16, 16, 3, 3}, {1}, {1}, {1}},
                          {{2, 4, 7}, {3, 4, 3}, {1}, {1}, {1}},
                          {{1, 2, 3, 3, 2}, {2, 2, 2, 2, 2}, {1}, {1, 0, 1}, {1}},
                          {{2, 6, 5, 4}, {4, 6, 1, 1}, {2}, {0}, {1}}};
  for (const Layer& layer : layers) {
    const int64_t outputs = layer.outputs();
    const Tensor weight = levels(layer.weight, kChar).flatten(1);
    for (const IValue& points : {kNone, IValue(levels({outputs}, kChar).to(kFloat))}) {
      EXPECT_TRUE(
          matches_cpu(with_packing("rush::_int8_convolution"),
                      {levels(layer.input, kByte), scales(1), tensor_with({7}), weight,
                       ints(layer.weight), fractions({outputs}), kNone, 1, 0.0, 0.0, kNoNumbers,
                       kNoNumbers, kFloat, ints(layer.stride), ints(layer.padding),
                       ints(layer.dilation), scales(outputs), points}));
    }
  }
}

TEST(Int8, ChoosesLevelsForEachImage) {
  const Tensor input = floats_on_levels({2, 4, 48, 48});
  input.select(0, 1).mul_(4);
  EXPECT_TRUE(matches_cpu(with_packing("rush::_int8_convolution"),
                          {input, kNone, kNone, levels({3, 16}, kChar), ints({3, 4, 2, 2}), kNone,
                           fractions({2, 3, 7, 7}), 0, 0.0, 0.0, kNoNumbers, kNoNumbers, kFloat,
                           ints({8}), ints({1}), ints({1}), scales(3), kNone}));
}

// The devices give float32 weights different levels, so this compares with the weights themselves.
// A level is 1/127 of the largest value, which a rotation of these takes to about 2.
TEST(Int8, GivesFloatWeightsLevelsThatSpanEachRow) {
  const Tensor weight = fractions({6, 150});
  const Tensor factors = tensor_with({1, 0.5, 1, -1, 0.25, 1});
  const Tensor scaled = weight.mul(factors.unsqueeze(1));
  const Tensor input = fractions({3, 150});
  for (const bool rotate : {false, true}) {
    const Tensor packed =
        result_of("rush::_pack_int8_weight", {on_gpu(weight), on_gpu(factors), kNone, rotate});
    const Tensor rows = on_gpu(tensor_with({0, 1, 2, 3, 4, 5}, kLong));
    EXPECT_TRUE(is_close(result_of("rush::_int8_embedding", {packed, ints({6, 150}), rows}), scaled,
                         Tolerance{0, rotate ? 0.02 : 0.5 / 127 + 1e-6}));
    const Tensor product =
        result_of("rush::_int8_linear", {on_gpu(input), kNone, kNone, packed, ints({6, 150}), kNone,
                                         kNone, 0, 0.0, 0.0, kNoNumbers, kNoNumbers, kFloat});
    EXPECT_TRUE(is_close(product, input.mm(scaled.t()), Tolerance{0, 0.15}));
  }
}

TEST(Int8, RefusesZeroPointsThatAreNoLevels) {
  EXPECT_TRUE(fails_like_cpu("rush::_pack_int8_weight",
                             {levels({2, 4}, kChar), kNone, tensor_with({200})}, "zero point 200"));
  const Stack arguments = {on_gpu(levels({1, 2, 3, 3}, kByte)),
                           kNone,
                           on_gpu(tensor_with({-1})),
                           on_gpu(levels({2, 8}, kChar)),
                           ints({2, 2, 2, 2}),
                           kNone,
                           kNone,
                           0,
                           0.0,
                           0.0,
                           kNoNumbers,
                           kNoNumbers,
                           kFloat,
                           ints({1}),
                           ints({1}),
                           ints({1}),
                           kNone,
                           kNone};
  EXPECT_THROW(on_cpu(tensor_at(with_packing("rush::_int8_convolution")(arguments), 0)),
               ValueError);
}

}  // namespace
}  // namespace rush::testing
