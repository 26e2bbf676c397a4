// The operators that join convolutions with their neighbours, against eager ones in float64.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <rushlight/error.h>
#include <rushlight/ops/constant_pad_nd.h>
#include <rushlight/ops/convolution.h>
#include <rushlight/ops/empty.h>
#include <rushlight/ops/max_pool2d.h>
#include <rushlight/ops/silu.h>

#include "core/thread_pool.h"
#include "internal_ops/_convolution_chain.h"
#include "internal_ops/_pack_convolution_weight.h"
#include "internal_ops/_rescaled_convolution.h"
#include "ops/convolution/chain_layer.h"
#include "product_support.h"

namespace rush::cpu::testing {
namespace {

constexpr auto kRelu = static_cast<int64_t>(Activation::Relu);
constexpr auto kSilu = static_cast<int64_t>(Activation::Silu);

Tensor noisy(IntArrayRef sizes) {
  Tensor tensor = empty(sizes);
  const std::vector<float> values = noise<float>(tensor.numel(), tensor.numel());
  std::copy(values.begin(), values.end(), tensor.data_ptr<float>());
  return tensor;
}

Tensor noisy_images(IntArrayRef sizes, bool channels_last = true) {
  if (!channels_last) return noisy(sizes);
  return noisy({sizes[0], sizes[2], sizes[3], sizes[1]}).movedim(3, 1);
}

bool is_close(const Tensor& actual, const Tensor& expected, const Tensor& scale) {
  if (actual.sizes() != expected.sizes() || !actual.isnan().equal(expected.isnan())) return false;
  const auto largest = [](const Tensor& x) { return x.nan_to_num(0).abs().max().item<double>(); };
  return largest(actual.sub(expected)) <= 1e-5 * largest(scale) + 1e-6;
}
bool is_close(const Tensor& actual, const Tensor& expected) {
  return is_close(actual, expected, expected);
}

struct Layer {
  explicit Layer(const ChainLayer& options, bool pools = false) : options(options) {
    if (pools) return;
    const ConvolutionWindow window = options.window();
    weight = noisy(window.weight_sizes);
    bias = noisy({options.weight_size[0]});
    packed = _pack_convolution_weight(weight, {}, window.stride, window.padding, window.dilation,
                                      false, options.groups, {});
  }

  Tensor exact(const Tensor& input, const Tensor& residual) const {
    const ConvolutionWindow window = options.window();
    const auto [top, left] = options.padding_before;
    const auto [bottom, right] = options.padding_after;
    const Tensor padded = constant_pad_nd(input.to(kDouble), {left, right, top, bottom},
                                          weight.defined() ? 0.0 : -INFINITY);
    if (!weight.defined()) return max_pool2d(padded, window.weight_sizes.slice(2), window.stride);
    Tensor sums = convolution(padded, weight.to(kDouble), bias.to(kDouble), window.stride, 0, 1,
                              false, 0, options.groups);
    if (residual.defined()) sums = sums.add(residual);
    if (options.activation == kSilu) return silu(sums);
    return options.activation == kRelu ? sums.relu() : sums;
  }

  ChainLayer options;
  Tensor weight;
  Tensor bias;
  Tensor packed;
};

std::optional<Tensor> optional_of(const Tensor& tensor) {
  return tensor.defined() ? std::optional(tensor) : std::nullopt;
}

bool chain_is_right(const Tensor& input, const std::vector<Layer>& layers, bool has_residual,
                    bool wants_means) {
  std::vector<ChainLayer> options;
  std::vector<Tensor> packed;
  std::vector<Tensor> biases;
  Tensor expected = input;
  Tensor residual;
  for (const Layer& layer : layers) {
    options.push_back(layer.options);
    packed.push_back(layer.packed);
    biases.push_back(layer.bias);
    if (has_residual && &layer == &layers.back() && layer.weight.defined())
      residual = noisy_images(layer.options.result_sizes(expected.sizes()));
    expected = layer.exact(expected, residual);
  }
  const EncodedLayers encoded = encode_layers(options);
  const auto [out, means] = _convolution_chain(input, packed, biases, optional_of(residual),
                                               encoded.numbers, encoded.parameters, wants_means);
  return is_close(out, expected) && out.is_contiguous(MemoryFormat::ChannelsLast) &&
         (wants_means ? is_close(means, expected.mean({2, 3}, true), expected)
                      : means.numel() == 0);
}

int64_t draw_activation_number() { return draw_flag() ? kRelu : draw_flag() ? kSilu : 0; }

Layer pointwise(int64_t inputs, int64_t outputs, int64_t activation = kSilu) {
  return Layer({.weight_size = {outputs, inputs, 1, 1}, .activation = activation});
}

ChainLayer window_of(int64_t channels, int64_t group, int64_t taps, int64_t stride) {
  return {.weight_size = {channels, group, taps, taps},
          .stride = {stride, stride},
          .padding_before = {taps / 2, taps / 2},
          .padding_after = {taps / 2, taps / 2},
          .groups = channels / group};
}

RC_GTEST_PROP(ConvolutionChain, MatchesItsLayersOneByOne, ()) {
  const ThreadLimit threads(static_cast<int>(draw(1, 3)));
  const bool pools = draw(0, 4) == 0;
  const int64_t group = !pools && draw(0, 2) == 0 ? 1 << draw(1, 3) : 1;
  const int64_t channels = group * draw(2, 100 / group);
  const int64_t taps = pools || group > 1 ? 3 : draw(2, 7);
  ChainLayer middle = window_of(channels, group, taps, pools ? 2 : draw(1, 2));
  middle.padding_before = {draw(0, taps / 2), draw(0, taps / 2)};
  if (!pools && draw(0, 5) == 0) middle.padding_after = {draw(0, 8), draw(0, 8)};
  if (!pools) middle.activation = draw_activation_number();

  const int64_t inputs = draw_flag() ? channels : draw(1, 20);
  ChainLayer front{.weight_size = {channels, inputs, 1, 1}, .activation = draw_activation_number()};
  if (inputs <= 4) {
    front.weight_size = {channels, inputs, 3, 3};
    front.stride = {2, 2};
    front.padding_before = {draw(0, 1), draw(0, 1)};
    front.padding_after = {2, 2};
  }
  std::vector<Layer> layers;
  if (inputs != channels) layers.emplace_back(front);
  layers.emplace_back(middle, pools);
  if (draw_flag()) layers.push_back(pointwise(channels, draw(1, 70), draw_activation_number()));
  const int64_t step = front.stride[0];
  const Tensor input = noisy_images(
      {draw(1, 3), inputs, step * draw(taps, 12), step * draw(taps, 19)}, draw(0, 3) != 0);
  RC_ASSERT(chain_is_right(input, layers, draw_flag(), draw_flag()));
}

TEST(ConvolutionChain, IsRightInSeveralBandsAndInBlocksOfChannels) {
  for (const int threads : {1, 2, 5}) {
    const ThreadLimit limit(threads);
    // Wide rows with few weights, and many weights with few pixels.
    const std::vector<Layer> tall{pointwise(4, 72), Layer(window_of(72, 1, 5, 2)),
                                  pointwise(72, 8)};
    EXPECT_TRUE(chain_is_right(noisy_images({1, 4, 27, 130}), tall, true, false)) << threads;
    std::vector<Layer> heavy{pointwise(70, 520), Layer(window_of(520, 1, 3, 1)),
                             pointwise(520, 70)};
    EXPECT_TRUE(chain_is_right(noisy_images({2, 70, 7, 6}), heavy, true, false)) << threads;
    heavy.pop_back();
    EXPECT_TRUE(chain_is_right(noisy_images({2, 70, 7, 6}), heavy, false, true)) << threads;
  }
}

TEST(ConvolutionChain, ANanReachesOnlyItsWindowsAndItsGroup) {
  for (const int64_t group : {1, 4}) {
    const Tensor input = noisy_images({1, 24, 9, 17});
    input.data_ptr<float>()[input.numel() / 2 + 5] = NAN;
    EXPECT_TRUE(chain_is_right(input, {Layer(window_of(24, group, 3, 1))}, false, true));
    EXPECT_TRUE(chain_is_right(input, {Layer(window_of(24, 1, 3, 2), true)}, false, false));
  }
}

TEST(ConvolutionChain, RefusesLayersThatDoNotFit) {
  const Layer layer(window_of(20, 1, 3, 1));
  const auto call = [&](const Tensor& input, const Tensor& packed, IntArrayRef numbers) {
    return _convolution_chain(input, packed, layer.bias, {}, numbers, {0.0, 0.0}, true);
  };
  const Tensor input = noisy_images({1, 20, 5, 5});
  const std::vector<int64_t> numbers = encode_layers(layer.options).numbers;
  EXPECT_NO_THROW(call(input, layer.packed, numbers));
  EXPECT_THROW(call(noisy_images({1, 21, 5, 5}), layer.packed, numbers), Error);
  EXPECT_THROW(call(input, pointwise(20, 20).packed, numbers), Error);
  EXPECT_THROW(call(input, layer.packed, IntArrayRef(numbers).slice(1)), Error);
}

RC_GTEST_PROP(RescaledConvolution, MatchesItsParts, ()) {
  const ThreadLimit threads(static_cast<int>(draw(1, 3)));
  const bool is_large = draw(0, 19) == 0;
  const int64_t channels = is_large ? 800 : draw(1, 70);
  const Layer layer = pointwise(channels, draw(1, 90), draw_activation_number());
  const Tensor input =
      noisy_images({draw(1, 3), channels, draw(1, 12), draw(1, 12)}, draw(0, 3) != 0);
  const Tensor scale = noisy({draw_flag() ? input.size(0) : 1, channels, 1, 1});
  const Tensor shift = draw_flag() ? noisy({channels}) : Tensor();
  const Tensor residual =
      draw_flag() ? noisy_images(layer.options.result_sizes(input.sizes())) : Tensor();
  const bool rectifies = draw_flag();

  Tensor scaled = input.to(kDouble).mul(scale);
  if (shift.defined()) scaled = scaled.add(shift.view({channels, 1, 1}));
  RC_ASSERT(is_close(_rescaled_convolution(input, scale, optional_of(shift), rectifies,
                                           layer.packed, layer.weight.size(0), layer.bias,
                                           optional_of(residual), layer.options.activation, 0, 0),
                     layer.exact(rectifies ? scaled.relu() : scaled, residual)));
}

}  // namespace
}  // namespace rush::cpu::testing
