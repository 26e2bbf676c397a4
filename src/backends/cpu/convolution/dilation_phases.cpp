#include "backends/cpu/convolution/dilation_phases.h"

#include <algorithm>

#include "backends/cpu/convolution/sliding.h"

namespace rush::cpu {
namespace {

// Returns the phase's first input.
int64_t take_dilation_phase(ConvolutionAxis& axis, int64_t first_output) {
  const int64_t step = axis.dilation;
  const int64_t start = first_output - axis.padding;
  const int64_t first = (start % step + step) % step;
  axis = {.input = divide_up(axis.input - first, step),
          .output = divide_up(axis.output - first_output, step),
          .taps = axis.taps,
          .padding = (first - start) / step};
  return first;
}

}  // namespace

bool slides_in_phases(ConvolutionShape shape) {
  constexpr int64_t kMostPhases = 16;
  const auto divides = [](const ConvolutionAxis& axis) {
    return axis.stride == 1 && axis.dilation <= std::min({axis.input, axis.output, kMostPhases});
  };
  if (!divides(shape.height) || !divides(shape.width) ||
      shape.height.dilation * shape.width.dilation > kMostPhases)
    return false;
  take_dilation_phase(shape.height, 0);
  take_dilation_phase(shape.width, shape.width.dilation - 1);
  return slides_quickly(shape);
}

void slide_in_phases(const Convolution<float>& convolution, const float* packed) {
  const int64_t down = convolution.shape.height.dilation;
  const int64_t across = convolution.shape.width.dilation;
  for (int64_t index = 0; index < down * across; ++index) {
    Convolution<float> phase = convolution;
    const int64_t y = take_dilation_phase(phase.shape.height, index / across);
    const int64_t x = take_dilation_phase(phase.shape.width, index % across);
    phase.input.data = convolution.input.at(0, y, x);
    phase.input.row_stride *= down;
    phase.input.pixel_stride *= across;
    phase.out.data = convolution.out.at(0, index / across, index % across);
    phase.out.row_stride *= down;
    phase.out.pixel_stride *= across;
    if (phase.addend != nullptr) phase.addend += phase.out.data - convolution.out.data;
    convolve_sliding(phase, packed);
  }
}

}  // namespace rush::cpu
