#include "backends/cpu/convolution/integer.h"

#include <rushlight/parallel.h>

namespace rush::cpu {
namespace {

// The input that `tap` brings to `output`, or -1 if there is none.
int64_t input_for(const ConvolutionAxis& axis, bool transposed, int64_t output, int64_t tap) {
  int64_t input = output * axis.stride + tap * axis.dilation - axis.padding;
  if (transposed) {
    const int64_t spread = output + axis.padding - tap * axis.dilation;
    input = spread % axis.stride == 0 ? spread / axis.stride : -1;
  }
  return input >= 0 && input < axis.input ? input : -1;
}

void add_tap(const Convolution<int64_t>& convolution, const Filter<int64_t>& tap,
             const int64_t* pixel, int64_t* out) {
  const ConvolutionShape& shape = convolution.shape;
  for (int64_t group = 0; group < shape.groups; ++group) {
    for (int64_t output = 0; output < shape.outputs;
         ++output, out += convolution.out.channel_stride) {
      const int64_t* const weights =
          tap.data + group * tap.group_stride + output * tap.output_stride;
      auto sum = static_cast<uint64_t>(*out);
      for (int64_t input = 0; input < shape.inputs; ++input) {
        const int64_t value =
            pixel[(group * shape.inputs + input) * convolution.input.channel_stride];
        sum +=
            static_cast<uint64_t>(value) * static_cast<uint64_t>(weights[input * tap.input_stride]);
      }
      *out = static_cast<int64_t>(sum);
    }
  }
}

struct Pixel {
  int64_t image;
  int64_t z;
  int64_t y;
  int64_t x;
};

void convolve_at(const Convolution<int64_t>& convolution, const Filter<int64_t>& filter, Pixel at) {
  const ConvolutionShape& shape = convolution.shape;
  const int64_t* const bias = convolution.finish.bias;
  int64_t* const out = convolution.out.plane(at.z).at(at.image, at.y, at.x);
  for (int64_t c = 0; c < shape.groups * shape.outputs; ++c)
    out[c * convolution.out.channel_stride] = bias != nullptr ? bias[c] : 0;
  for (int64_t i = 0; i < shape.depth.taps; ++i) {
    const int64_t z = input_for(shape.depth, shape.transposed, at.z, i);
    for (int64_t j = 0; j < shape.height.taps; ++j) {
      const int64_t y = input_for(shape.height, shape.transposed, at.y, j);
      for (int64_t k = 0; k < shape.width.taps; ++k) {
        const int64_t x = input_for(shape.width, shape.transposed, at.x, k);
        if (z < 0 || y < 0 || x < 0) continue;
        Filter<int64_t> tap = filter;
        tap.data += i * filter.plane_stride + j * filter.row_stride + k * filter.column_stride;
        add_tap(convolution, tap, convolution.input.plane(z).at(at.image, y, x), out);
      }
    }
  }
}

}  // namespace

void convolve_once(const Convolution<int64_t>& convolution, const Filter<int64_t>& filter) {
  const ConvolutionShape& shape = convolution.shape;
  const int64_t rows = shape.batch * shape.depth.output * shape.height.output;
  parallel_for(0, rows, /*grain=*/4, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const int64_t plane = row / shape.height.output;
      Pixel at{plane / shape.depth.output, plane % shape.depth.output, row % shape.height.output,
               0};
      for (; at.x < shape.width.output; ++at.x) convolve_at(convolution, filter, at);
    }
  });
}

}  // namespace rush::cpu
