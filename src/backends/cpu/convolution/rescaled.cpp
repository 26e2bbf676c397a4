#include "backends/cpu/convolution/rescaled.h"

#include <algorithm>

#include "backends/cpu/convolution/direct.h"
#include "backends/cpu/convolution/thin_kernels.h"
#include "backends/cpu/convolution/thin_product.h"
#include "backends/cpu/gemm/micro_kernels.h"
#include "backends/cpu/gemm/packing.h"
#include "backends/cpu/gemm/partition.h"
#include "backends/cpu/pieces.h"
#include "backends/cpu/scratch.h"

namespace rush::cpu {
namespace {

// Pixels are scaled about L1's worth at a time.
constexpr int64_t kScaledFloats = 6 << 10;
// With this many pixels for each output channel, it pays to scale the weights instead.
constexpr int64_t kPixelsPerOutput = 8;

// The rows of each panel are the input channels.
void scale_weights(const ConvolutionShape& shape, const float* packed, const float* scale,
                   float* target) {
  const int64_t panel_width = micro_kernels<float>().panel_width;
  for (int64_t first = 0; first < shape.outputs; first += panel_width) {
    const int64_t width = packed_size<float>(1, std::min(panel_width, shape.outputs - first));
    for (int64_t input = 0; input < shape.inputs; ++input, packed += width) {
      target = std::transform(packed, packed + width, target,
                              [factor = scale[input]](float weight) { return weight * factor; });
    }
  }
}

void convolve_with_scaled_weights(const RescaledConvolution& problem) {
  const Convolution<float>& all = problem.convolution;
  for_each_piece(all.shape.batch, [&](int64_t index) {
    const ThreadLimit limit(in_parallel_region() ? 1 : 0);
    const Scratch<float> weights(direct_weight_size<float>(all.shape));
    scale_weights(all.shape, problem.packed, problem.rescaling.scale + index * problem.scale_stride,
                  weights.data());
    Convolution<float> image = all;
    image.shape.batch = 1;
    image.input.data = all.input.at(index, 0, 0);
    image.out.data = all.out.at(index, 0, 0);
    if (image.addend != nullptr) image.addend += index * all.out.image_stride;
    convolve_direct<float>(image, weights.data());
  });
}

void rescale_rows(const RescaledConvolution& problem, Interval rows, Rows<float> target) {
  const auto& [shape, input, out, addend, finish] = problem.convolution;
  const int64_t pixels = shape.output_pixels();
  for (int64_t row = rows.first; row < rows.end();) {
    const int64_t count = std::min(rows.end() - row, pixels - row % pixels);
    Rescaling rescaling = problem.rescaling;
    rescaling.scale += row / pixels * problem.scale_stride;
    rescale_pixels({input.at(0, 0, row), count, shape.inputs, input.pixel_stride}, rescaling,
                   {target[row - rows.first], target.stride});
    row += count;
  }
}

}  // namespace

void convolve_rescaled(const RescaledConvolution& problem) {
  const ConvolutionShape& shape = problem.convolution.shape;
  const bool is_linear = problem.rescaling.shift == nullptr && !problem.rescaling.rectifies;
  if (is_linear && shape.output_pixels() >= kPixelsPerOutput * shape.outputs &&
      has_few_weights(shape.inputs, shape.outputs))
    return convolve_with_scaled_weights(problem);

  const Images<const float>& input = problem.convolution.input;
  const int64_t pitch = round_up(shape.inputs, micro_kernels<float>().lanes);
  const Product<float> whole = pointwise_product(problem.convolution, problem.packed);
  const int64_t chunk = std::max<int64_t>(kScaledFloats / pitch / kChunkRows, 1) * kChunkRows;
  for_each_share(thin_workload(whole), [&](const Share& share) {
    const Scratch<float> scaled((chunk + kTallTileRows) * pitch);
    for (Interval rows{share.rows.first, 0}; rows.end() < share.rows.end();) {
      const int64_t rest = share.rows.end() - rows.end();
      rows = {rows.end(), rest <= chunk + kTallTileRows ? rest : chunk};
      rescale_rows(problem, rows, {scaled.data(), pitch});
      Product<float> product = whole.part(rows, share.columns);
      product.left = {scaled.data(), pitch};
      ThinOptions options{.fetches_right = rows.first == share.rows.first, .fetches_out = true};
      if (rows.count < rest && input.pixel_stride < 2 * shape.inputs)
        options.upcoming = {input.at(0, 0, rows.end()), chunk * input.pixel_stride};
      multiply_thin(product, options);
    }
  });
}

}  // namespace rush::cpu
