#include "backends/vulkan/primitives/winograd.h"

#include <algorithm>

#include "backends/vulkan/primitives/moves.h"
#include "core/shape.h"

namespace rush::vulkan_backend {

bool suits_winograd(const ConvolutionWindow& window) {
  const auto are_ones = [](IntArrayRef values) {
    return along(values, 0) == 1 && along(values, 1) == 1;
  };
  return window.weight_sizes.slice(2).equals({3, 3}) && !window.transposed && window.groups == 1 &&
         are_ones(window.stride) && are_ones(window.dilation);
}

bool winograd_pays(const ConvolutionWindow& window, IntArrayRef input_sizes) {
  constexpr int64_t kFewestChannels = 16;
  constexpr int64_t kShortestSide = 12;
  return suits_winograd(window) && input_sizes.size() == 4 &&
         std::min(window.input_channels(), window.output_channels()) >= kFewestChannels &&
         std::min(input_sizes[2], input_sizes[3]) >= kShortestSide;
}

View winograd_weight(const View& packed) {
  // What each tap adds at each point, along one dimension.
  constexpr double kShares[6][3] = {{6, 0, 0}, {-4, -4, -4}, {-4, 4, -4},
                                    {1, 2, 4}, {1, -2, 4},   {0, 0, 24}};
  float shares[kWinogradPoints][9];
  for (int point = 0; point < kWinogradPoints; ++point) {
    for (int tap = 0; tap < 9; ++tap) {
      shares[point][tap] =
          static_cast<float>(kShares[point / 6][tap / 3] * kShares[point % 6][tap % 3] / (24 * 24));
    }
  }
  const View taps = flattened(packed).split(0, 9);
  const View points = View::temporary({kWinogradPoints, taps.size(1)}, kFloat);
  multiply(View::uploaded(shares, {kWinogradPoints, 9}, kFloat), taps, points);
  return points;
}

void convolve_by_winograd(const View& input, const View& weight, const ConvolutionWindow& window,
                          const View& result, const Epilogue& epilogue) {
  if (result.numel() == 0) return;
  const int64_t down = divided_up<int64_t>(result.size(2), 4);
  const int64_t across = divided_up<int64_t>(result.size(3), 4);
  const auto points_of = [&](const View& images) {
    return View::temporary({kWinogradPoints, images.size(0), down, across, images.size(1)}, kFloat);
  };
  const auto quads_of = [&](const View& images) {
    return down * across * divided_up<int64_t>(images.size(1), 4);
  };
  const View factors = points_of(input);
  const View sums = points_of(result);
  const int32_t padding[] = {to_int(along(window.padding, 0)), to_int(along(window.padding, 1))};
  Dispatch("winograd_input", Arithmetic::Float32)
      .reads(input, 3, 0)
      .writes(factors.moved(1, 0), 4, 3)
      .with(padding)
      .run(quads_of(input));
  const DimVector sizes{kWinogradPoints, input.size(1), result.size(1)};
  multiply(flattened(factors, 1, 4), weight.with(sizes, contiguous_strides(sizes)),
           flattened(sums, 1, 4));
  Dispatch("winograd_output", Arithmetic::Float32)
      .reads(sums.moved(1, 0), 4, 3)
      .reads(epilogue.bias, 1, 0)
      .reads(epilogue.residual.expanded(result.sizes), 3, 0)
      .writes(result, 3, 0)
      .chooses({static_cast<int32_t>(epilogue.activation)})
      .with(epilogue.numbers(Arithmetic::Float32))
      .run(quads_of(result));
}

}  // namespace rush::vulkan_backend
