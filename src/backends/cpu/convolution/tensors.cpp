#include "backends/cpu/convolution/tensors.h"

#include "backends/cpu/convolution/compact_winograd.h"
#include "backends/cpu/convolution/direct.h"
#include "backends/cpu/convolution/winograd.h"
#include "core/check.h"

namespace rush::cpu {

ConvolutionShape shape_of(const ConvolutionWindow& window, IntArrayRef input, IntArrayRef out) {
  const auto axis = [&](int64_t index) {
    if (index < 0) return ConvolutionAxis();
    return ConvolutionAxis{.input = input[index + 2],
                           .output = out[index + 2],
                           .taps = window.weight_sizes[index + 2],
                           .stride = along(window.stride, index),
                           .dilation = along(window.dilation, index),
                           .padding = along(window.padding, index)};
  };
  return {.batch = input[0],
          .groups = window.groups,
          .inputs = window.input_channels() / window.groups,
          .outputs = window.output_channels() / window.groups,
          .height = axis(window.rank() - 2),
          .width = axis(window.rank() - 1),
          .transposed = window.transposed,
          .depth = axis(window.rank() - 3)};
}

bool lies_as_result(const TensorBase& residual, const TensorSpec& result) {
  if (!residual.defined()) return true;
  if (residual.sizes() != IntArrayRef(result.sizes)) return false;
  for (int64_t dim = 0; dim < residual.dim() && residual.numel() > 0; ++dim) {
    if (residual.size(dim) > 1 && residual.stride(dim) != result.strides[dim]) return false;
  }
  return true;
}

DimVector packed_sizes(const ConvolutionShape& shape, int winograd_tile) {
  if (winograd_tile == 0) return {1, direct_weight_size<float>(shape)};
  return {winograd_positions(winograd_tile), shape.inputs * shape.outputs};
}

DimVector compact_sizes(const ConvolutionShape& shape) { return {9, shape.inputs * shape.outputs}; }

const float* direct_weight(const ConvolutionShape& shape, const TensorBase& packed,
                           IntArrayRef weight_size) {
  check(packed_sizes(shape, 0) == packed.sizes(),
        "packed does not hold a weight of sizes {} for these options", weight_size);
  return packed.data_ptr<float>();
}

void convolve_packed(const Convolution<float>& convolution, const TensorBase& packed,
                     IntArrayRef weight_size) {
  const ConvolutionShape& shape = convolution.shape;
  if (weight_size.size() == 4 && suits_winograd(shape)) {
    if (suits_compact_winograd(shape) && compact_sizes(shape) == packed.sizes())
      return convolve_compact_winograd(convolution, packed.data_ptr<float>());
    for (const int tile : {2, 4}) {
      if (packed_sizes(shape, tile) == packed.sizes())
        return convolve_winograd(convolution, tile, packed.data_ptr<float>());
    }
  }
  convolve_direct(convolution, direct_weight(shape, packed, weight_size));
}

}  // namespace rush::cpu
