#include <array>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "backends/cpu/convolution/compact_winograd.h"
#include "backends/cpu/convolution/direct.h"
#include "backends/cpu/convolution/eager.h"
#include "backends/cpu/convolution/weight_gradient.h"
#include "backends/cpu/convolution/winograd.h"
#include "product_support.h"

namespace rush::cpu::testing {
namespace {

template <class T>
struct Case {
  ConvolutionShape shape;
  bool is_channels_last = true;
  bool has_channels_last_weight = false;
  bool has_extras = false;  // A scale, a bias and an addend.
  Finish<T> finish = {};
  int winograd_tile = 0;
  T planted = 0;            // If not 0, it replaces one input.
  bool is_compact = false;  // For tiles of 4.
};

// Where `tap` of `output` reads, or -1.
int64_t source_of(const ConvolutionAxis& axis, bool transposed, int64_t output, int64_t tap) {
  int64_t input = output * axis.stride + tap * axis.dilation - axis.padding;
  if (transposed) {
    const int64_t spread = output + axis.padding - tap * axis.dilation;
    input = spread % axis.stride == 0 ? spread / axis.stride : -1;
  }
  return input >= 0 && input < axis.input ? input : -1;
}

struct Position {
  int64_t image, z, y, x, channel;
};

template <class T>
double plain_sum(const Convolution<T>& convolution, const Filter<T>& filter, Position at) {
  const ConvolutionShape& shape = convolution.shape;
  const int64_t group = at.channel / shape.outputs;
  const T* const weights =
      filter.data + group * filter.group_stride + at.channel % shape.outputs * filter.output_stride;
  double sum = 0;
  for (int64_t tap = 0; tap < shape.taps(); ++tap) {
    const int64_t h = tap / shape.width.taps / shape.height.taps;
    const int64_t i = tap / shape.width.taps % shape.height.taps;
    const int64_t j = tap % shape.width.taps;
    const int64_t z = source_of(shape.depth, shape.transposed, at.z, h);
    const int64_t y = source_of(shape.height, shape.transposed, at.y, i);
    const int64_t x = source_of(shape.width, shape.transposed, at.x, j);
    if (z < 0 || y < 0 || x < 0) continue;
    const T* const pixel = convolution.input.plane(z).at(at.image, y, x);
    const T* const weight =
        weights + h * filter.plane_stride + i * filter.row_stride + j * filter.column_stride;
    for (int64_t c = 0; c < shape.inputs; ++c) {
      sum += double{pixel[(group * shape.inputs + c) * convolution.input.channel_stride]} *
             weight[c * filter.input_stride];
    }
  }
  return sum;
}

template <class T>
void convolve(const Convolution<T>& convolution, const Filter<T>& filter, int winograd_tile,
              bool is_compact) {
  if constexpr (std::is_same_v<T, float>) {
    if (is_compact) {
      std::vector<float> packed(9 * convolution.shape.inputs * convolution.shape.outputs);
      pack_compact_winograd_weight(convolution.shape, filter, packed.data());
      return convolve_compact_winograd(convolution, packed.data());
    }
    if (winograd_tile != 0) {
      const ConvolutionShape& shape = convolution.shape;
      std::vector<float> packed(winograd_positions(winograd_tile) * shape.inputs * shape.outputs);
      pack_winograd_weight(shape, winograd_tile, filter, packed.data());
      return convolve_winograd(convolution, winograd_tile, packed.data());
    }
  }
  convolve_unpacked(convolution, filter);
}

// Also finds writes into the gap after each pixel of the result.
template <class T>
int64_t first_wrong_element(const Case<T>& c) {
  const auto& [batch, groups, inputs, outputs, height, width, transposed, depth] = c.shape;
  const int64_t taps = c.shape.taps();
  const int64_t channels = groups * inputs;
  const int64_t plane = height.input * width.input;
  const int64_t volume = depth.input * plane;
  const int64_t pixel = groups * outputs + 1;
  std::vector<T> input = noise<T>(batch * volume * channels, 1);
  if (c.planted != 0) input[input.size() / 2] = c.planted;
  const std::vector<T> weights = noise<T>(groups * outputs * inputs * taps, 2);
  const std::vector<T> scale = noise<T>(groups * outputs, 3);
  const std::vector<T> bias = noise<T>(groups * outputs, 4);
  std::vector<T> out(batch * c.shape.output_pixels() * pixel, kGuard);
  const std::vector<T> addend = noise<T>(out.size(), 5);

  Filter<T> filter{weights.data(), outputs * inputs * taps, inputs * taps, taps, width.taps, 1};
  if (c.has_channels_last_weight) {
    filter = {weights.data(), filter.group_stride, filter.output_stride, 1, width.taps * inputs,
              inputs};
  }
  filter.plane_stride = height.taps * filter.row_stride;
  Convolution<T> convolution{c.shape,
                             {input.data(), volume * channels, width.input, 1, volume, plane},
                             {out.data(), c.shape.output_pixels() * pixel, width.output * pixel,
                              pixel, 1, height.output * width.output * pixel},
                             nullptr,
                             c.finish};
  if (c.is_channels_last) {
    convolution.input = {input.data(),    volume * channels, width.input * channels, channels, 1,
                         plane * channels};
  }
  if (c.has_extras) {
    filter.scale = scale.data();
    convolution.finish.bias = bias.data();
    convolution.addend = addend.data();
  }
  convolve(convolution, filter, c.winograd_tile, c.is_compact);

  std::vector<double> expected(out.size(), kGuard);
  for (int64_t i = 0; i < static_cast<int64_t>(out.size()); ++i) {
    const int64_t channel = i % pixel;
    const int64_t row = i / pixel / width.output;
    const int64_t slice = row / height.output;
    if (channel == groups * outputs) continue;
    double sum = plain_sum(convolution, filter,
                           {slice / depth.output, slice % depth.output, row % height.output,
                            i / pixel % width.output, channel});
    if (c.has_extras) sum = sum * scale[channel] + bias[channel] + addend[i];
    expected[i] = activate(sum, c.finish);
  }
  // The inverse transform of tiles of 4 multiplies rounding errors by up to 8 along each axis.
  const double growth = c.winograd_tile == 4 ? 8 : 1;
  return first_difference(out, expected, growth * tolerance<T>(taps * inputs));
}

ConvolutionAxis draw_axis(bool transposed) {
  ConvolutionAxis axis{.input = draw(1, 9), .taps = draw_flag() ? 1 : draw(1, 4)};
  if (draw_flag()) axis.stride = draw(1, 4);
  if (draw_flag()) axis.dilation = draw(1, 4);
  if (draw_flag()) axis.padding = draw(0, 3);
  if (transposed) {
    axis.output =
        std::max<int64_t>(axis.span(axis.input) - 2 * axis.padding + draw(0, axis.stride - 1), 1);
  } else {
    axis.input += std::max<int64_t>(axis.span(1) - 2 * axis.padding - 1, 0);
    axis.output = (axis.input + 2 * axis.padding - axis.span(1)) / axis.stride + 1;
  }
  return axis;
}

template <class T>
Case<T> draw_case(bool transposed, bool depthwise) {
  ConvolutionShape shape{
      draw(1, 2), draw(2, 80), 1, 1, draw_axis(transposed), draw_axis(transposed), transposed};
  if (!depthwise) {
    shape.groups = draw_flag() ? 1 : draw(1, 3);
    shape.inputs = draw(1, draw_flag() ? 3 : 18);
    shape.outputs = draw(1, draw_flag() ? 5 : 70);
  }
  if (draw(0, 4) == 0) shape.depth = draw_axis(transposed);
  return {shape, draw_flag(), draw_flag(), draw_flag(), draw_activation<T>()};
}

ConvolutionAxis axis_of(int64_t input, int64_t taps, int64_t padding, int64_t stride = 1) {
  return {input, (input + 2 * padding - taps) / stride + 1, taps, stride, 1, padding};
}

RC_GTEST_PROP(Convolution, DirectMatchesThePlainSum, ()) {
  RC_ASSERT(first_wrong_element(draw_case<float>(false, false)) == -1);
}

RC_GTEST_PROP(Convolution, TransposedMatchesThePlainSum, ()) {
  RC_ASSERT(first_wrong_element(draw_case<float>(true, false)) == -1);
}

RC_GTEST_PROP(Convolution, DepthwiseMatchesThePlainSum, ()) {
  RC_ASSERT(first_wrong_element(draw_case<float>(draw_flag(), true)) == -1);
}

RC_GTEST_PROP(Convolution, SlidingWindowsMatchThePlainSum, ()) {
  const int64_t group = draw_flag() ? 1 : 1 << draw(1, 3);
  const auto draw_window = [&](int64_t most) {
    const int64_t taps = group > 1 ? 3 : 2 * draw(1, 3) + 1;
    return axis_of(draw(taps, most), taps, draw(0, taps / 2 + 1), draw(1, 2));
  };
  ConvolutionShape shape{1, draw(2, 80 / group), group, group, draw_window(10), draw_window(20)};
  for (ConvolutionAxis* axis : {&shape.height, &shape.width}) {
    if (group > 1 || axis->stride > 1 || draw(0, 3) != 0) continue;
    axis->dilation = draw(2, 3);
    axis->input = axis->span(axis->output) - 2 * axis->padding;
  }
  if (draw(0, 7) == 0) shape.depth = axis_of(2, 1, 1);
  const Case<float> c{shape, draw_flag(), draw_flag(), draw_flag(), draw_activation<float>()};
  RC_ASSERT(first_wrong_element(c) == -1);
}

RC_GTEST_PROP(Convolution, DoubleMatchesThePlainSum, ()) {
  RC_ASSERT(first_wrong_element(draw_case<double>(draw_flag(), draw_flag())) == -1);
}

RC_GTEST_PROP(Convolution, WinogradMatchesThePlainSum, ()) {
  const ConvolutionShape shape{draw(1, 2),
                               1,
                               16 * draw(1, 2),
                               16 * draw(1, 5),
                               axis_of(draw(3, 8), 3, draw(0, 2)),
                               axis_of(draw(3, 8), 3, draw(0, 2))};
  RC_ASSERT(suits_winograd(shape));
  Case<float> c{
      shape, draw_flag(), draw_flag(), draw_flag(), draw_activation<float>(), draw_flag() ? 2 : 4};
  c.is_compact = c.winograd_tile == 4 && suits_compact_winograd(shape) && draw_flag();
  RC_ASSERT(first_wrong_element(c) == -1);
}

// Dense images with random elements.
struct RandomImages {
  RandomImages(int64_t batch, int64_t channels, std::array<int64_t, 3> sizes, unsigned seed,
               bool channels_last)
      : values(noise<float>(batch * channels * sizes[0] * sizes[1] * sizes[2], seed)) {
    const int64_t pixels = sizes[0] * sizes[1] * sizes[2];
    const int64_t step = channels_last ? channels : 1;
    view = {values.data(), channels * pixels,          sizes[2] * step,
            step,          channels_last ? 1 : pixels, sizes[1] * sizes[2] * step};
  }

  Images<const float> constant() const {
    return {view.data,         view.image_stride,   view.row_stride,
            view.pixel_stride, view.channel_stride, view.plane_stride};
  }
  float at(const Position& p) const {
    return view.plane(p.z).at(p.image, p.y, p.x)[p.channel * view.channel_stride];
  }

  std::vector<float> values;
  Images<float> view;
};

RandomImages input_of(const ConvolutionShape& s, bool channels_last) {
  return {s.batch,
          s.groups * s.inputs,
          {s.depth.input, s.height.input, s.width.input},
          1,
          channels_last};
}

RandomImages result_of(const ConvolutionShape& s, bool channels_last) {
  return {s.batch,
          s.groups * s.outputs,
          {s.depth.output, s.height.output, s.width.output},
          2,
          channels_last};
}

// In the order of a result whose channels are first.
template <class Body>
void for_each_position(const ConvolutionShape& shape, const Body& body) {
  const int64_t pixels = shape.output_pixels();
  const int64_t channels = shape.groups * shape.outputs;
  for (int64_t i = 0; i < shape.batch * channels * pixels; ++i) {
    const int64_t row = i % pixels / shape.width.output;
    body(Position{i / pixels / channels, row / shape.height.output, row % shape.height.output,
                  i % shape.width.output, i / pixels % channels});
  }
}

int64_t first_wrong_with_channels_first(const ConvolutionShape& shape, int winograd_tile) {
  const RandomImages input = input_of(shape, draw_flag());
  const RandomImages out = result_of(shape, false);
  const int64_t terms = shape.inputs * shape.taps();
  const std::vector<float> weights = noise<float>(shape.groups * shape.outputs * terms, 3);
  const Filter<float> filter{weights.data(),
                             shape.outputs * terms,
                             terms,
                             shape.taps(),
                             shape.width.taps,
                             1,
                             nullptr,
                             shape.height.taps * shape.width.taps};
  const Convolution<float> convolution{shape, input.constant(), out.view};
  if (winograd_tile == 0) {
    convolve_once(convolution, filter);
  } else {
    RC_ASSERT(try_winograd(convolution, winograd_tile, filter));
  }
  std::vector<double> expected;
  for_each_position(shape,
                    [&](Position at) { expected.push_back(plain_sum(convolution, filter, at)); });
  return first_difference(out.values, expected,
                          (winograd_tile == 4 ? 8 : 1) * tolerance<float>(terms));
}

int64_t first_wrong_weight_gradient(const ConvolutionShape& shape, int winograd_tile) {
  const RandomImages input = input_of(shape, draw_flag());
  const RandomImages gradient = result_of(shape, draw_flag());
  const int64_t taps = shape.taps();
  std::vector<float> out(shape.groups * shape.outputs * shape.inputs * taps, kGuard);
  const WeightGradient<float> problem{shape, input.constant(), gradient.constant(), out.data(),
                                      draw_flag()};
  if (winograd_tile == 0) {
    sum_weight_gradient(problem);
  } else {
    RC_ASSERT(try_winograd(problem, winograd_tile));
  }
  std::vector<double> expected(out.size());
  for_each_position(shape, [&](Position at) {
    double* const sums = &expected[at.channel * shape.inputs * taps];
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t row = tap / shape.width.taps;
      Position source{at.image, source_of(shape.depth, false, at.z, row / shape.height.taps),
                      source_of(shape.height, false, at.y, row % shape.height.taps),
                      source_of(shape.width, false, at.x, tap % shape.width.taps),
                      at.channel / shape.outputs * shape.inputs};
      if (source.z < 0 || source.y < 0 || source.x < 0) continue;
      for (int64_t i = 0; i < shape.inputs; ++i, ++source.channel) {
        sums[problem.channels_last ? tap * shape.inputs + i : i * taps + tap] +=
            double{input.at(source)} * gradient.at(at);
      }
    }
  });
  return first_difference(
      out, expected,
      (winograd_tile == 4 ? 8 : 1) * tolerance<float>(shape.batch * shape.output_pixels()));
}

RC_GTEST_PROP(Convolution, ChannelsFirstResultMatchesThePlainSum, ()) {
  const ConvolutionShape shape = draw_case<float>(draw_flag(), draw(0, 3) == 0).shape;
  RC_ASSERT(first_wrong_with_channels_first(shape, 0) == -1);
}

RC_GTEST_PROP(Convolution, WeightGradientMatchesThePlainSum, ()) {
  RC_ASSERT(first_wrong_weight_gradient(draw_case<float>(false, draw(0, 3) == 0).shape, 0) == -1);
}

RC_GTEST_PROP(Convolution, WinogradForOneCallMatchesThePlainSums, ()) {
  const ConvolutionShape shape{draw(1, 2),
                               1,
                               16 * draw(1, 2),
                               draw_flag() ? 16 : 80,
                               axis_of(draw(3, 6), 3, draw(0, 3)),
                               axis_of(draw(3, 9), 3, draw(0, 3))};
  const int tile = draw_flag() ? 2 : 4;
  RC_ASSERT(first_wrong_with_channels_first(shape, tile) == -1);
  RC_ASSERT(first_wrong_weight_gradient(shape, tile) == -1);
}

TEST(Convolution, IsRightWhenItNeedsSeveralBandsOrBlocks) {
  const Case<float> cases[] = {
      {.shape = {1, 1, 3, 8, axis_of(81, 7, 3, 2), axis_of(70, 7, 3, 2)},
       .is_channels_last = false},
      {.shape = {2, 1, 4, 5, {}, axis_of(2500, 3, 1)}},
      {.shape = {1, 20, 1, 1, axis_of(3, 3, 1), axis_of(1100, 3, 1)}},
      {.shape = {1, 1, 300, 70, axis_of(4, 3, 1), axis_of(4, 3, 1)}},
      {.shape = {1, 1, 100, 70, axis_of(5, 5, 2), axis_of(4, 3, 1)}},
      {.shape = {3, 1, 16, 16, axis_of(50, 3, 1), axis_of(45, 3, 1)}, .winograd_tile = 4},
      {.shape = {2, 1, 64, 80, axis_of(10, 3, 1), axis_of(9, 3, 1)},
       .winograd_tile = 4,
       .is_compact = true},
      {.shape = {2, 1, 8, 24, {70, 139, 3, 2, 1, 1}, {90, 179, 3, 2, 1, 1}, true}},
      {.shape = {1, 20, 1, 1, {9, 9, 3, 1, 2, 2}, {25, 23, 5, 1, 3, 5}}},
  };
  for (Case<float> c : cases) {
    c.has_extras = true;
    c.finish.activation = Activation::Relu;
    EXPECT_EQ(first_wrong_element(c), -1) << c.shape.inputs << " to " << c.shape.outputs;
  }
}

TEST(Convolution, HugeDilationNeedsNoHugeBuffer) {
  const ConvolutionAxis axis{
      .input = 4, .output = 4, .taps = 3, .dilation = 1 << 30, .padding = 1 << 30};
  EXPECT_EQ(first_wrong_element<float>({.shape = {1, 1, 2, 3, axis, axis}}), -1);
}

TEST(Convolution, WinogradKeepsNanAndInfinityWithinTheirWindow) {
  const ConvolutionShape shape{1, 1, 64, 80, axis_of(6, 3, 1), axis_of(9, 3, 1)};
  for (const auto& [tile, is_compact] : {std::pair(2, false), {4, false}, {4, true}}) {
    for (const float planted : {NAN, INFINITY}) {
      EXPECT_EQ(first_wrong_element<float>({.shape = shape,
                                            .winograd_tile = tile,
                                            .planted = planted,
                                            .is_compact = is_compact}),
                -1);
    }
  }
}

}  // namespace
}  // namespace rush::cpu::testing
