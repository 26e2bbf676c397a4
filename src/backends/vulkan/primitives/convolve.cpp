#include "backends/vulkan/primitives/convolve.h"

#include <numeric>

#include "backends/vulkan/primitives/boxes.h"
#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/runtime/api.h"
#include "core/shape.h"

namespace rush::vulkan_backend {
namespace {

// Along one dimension, some evenly spaced outputs and the taps that reach them. Tap t of the ith
// reads the input i stride + t dilation - padding.
struct Phase {
  int64_t first_output = 0;
  int64_t output_step = 1;
  int64_t first_tap = 0;
  int64_t tap_step = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t padding = 0;
};

// A transposed convolution is an ordinary one for each remainder of the outputs by its stride.
std::vector<Phase> phases_along(const ConvolutionWindow& window, int64_t axis, int64_t outputs) {
  if (axis < 0) return {Phase()};
  const int64_t taps = window.weight_sizes[2 + axis];
  const int64_t stride = along(window.stride, axis);
  const int64_t dilation = taps > 1 ? along(window.dilation, axis) : 1;
  const int64_t padding = along(window.padding, axis);
  if (!window.transposed)
    return {{.taps = taps,
             .stride = outputs > 1 ? stride : 1,
             .dilation = dilation,
             .padding = padding}};
  const int64_t common = std::gcd(stride, dilation);
  std::vector<Phase> phases;
  for (int64_t output = 0; output < std::min(stride, outputs); ++output) {
    Phase phase{.first_output = output,
                .output_step = stride,
                .tap_step = stride / common,
                .dilation = -dilation / common};
    const auto distance = [&] { return output + padding - phase.first_tap * dilation; };
    while (phase.first_tap < taps && distance() % stride != 0) ++phase.first_tap;
    phase.taps = divided_up(taps - phase.first_tap, phase.tap_step);
    phase.padding = -distance() / stride;
    phases.push_back(phase);
  }
  return phases;
}

// As in shaders/include/convolution_window.glsl.
struct Parameters {
  Epilogue::Numbers epilogue;
  Int4 taps;
  Int4 strides;
  Int4 dilations;
  Int4 paddings;
  Int4 tap_steps;
};

// All are volumes, but for the weight: taps, inputs, outputs.
struct Operands {
  View input;
  View weight;
  View result;
  Epilogue epilogue;
};

void run_phase(Operands all, const ConvolutionWindow& window, const std::array<Phase, 3>& phases) {
  const Arithmetic arithmetic = arithmetic_of(all.input.dtype);
  Parameters parameters{all.epilogue.numbers(arithmetic)};
  int64_t first_tap = 0;
  int64_t tap_stride = 1;
  int64_t taps = 1;
  for (int axis = 2; axis >= 0; --axis) {
    const Phase& phase = phases[axis];
    all.result = all.result.stepped(2 + axis, phase.first_output, phase.output_step);
    all.epilogue.residual =
        all.epilogue.residual.stepped(2 + axis, phase.first_output, phase.output_step);
    parameters.taps.values[axis] = to_int(phase.taps);
    parameters.strides.values[axis] = to_int(phase.stride);
    parameters.dilations.values[axis] = to_int(phase.dilation);
    parameters.paddings.values[axis] = to_int(phase.padding);
    parameters.tap_steps.values[axis] = phase.taps > 1 ? to_int(phase.tap_step * tap_stride) : 0;
    first_tap += phase.first_tap * tap_stride;
    taps *= phase.taps;
    if (axis >= 3 - window.rank()) tap_stride *= window.weight_sizes.end()[axis - 3];
  }
  if (taps == 0) {
    parameters.taps = {};
    first_tap = 0;
  }

  const int64_t groups = is_depthwise(window) ? 1 : window.groups;
  const View weight = all.weight.stepped(0, first_tap, 1).split(2, groups).moved(2, 0);
  const View result = all.result.split(1, groups);
  const int64_t pixels = result.size(3) * result.size(4) * result.size(5);
  Tile tile = Tile::of(result.size(0) * groups, pixels, result.size(2), taps * weight.size(2));
  if (is_depthwise(window)) tile = {std::min(tile.rows, 4), 1};
  Dispatch(is_depthwise(window) ? "depthwise" : "convolution", arithmetic)
      .reads(all.input.split(1, groups), 4, 0)
      .reads(weight, 3, 2)
      .reads(all.epilogue.bias.split(0, groups), 1, 0)
      .reads(all.epilogue.residual.split(1, groups), 4, 0)
      .writes(result, 4, 0)
      .chooses({static_cast<int32_t>(all.epilogue.activation), tile.rows, tile.quads})
      .with(parameters)
      .loops(taps * (weight.size(2) / 4 + 3))
      .run(tile.count_in(pixels, result.size(2)));
}

}  // namespace

View pack_weight(const View& weight, const View& scale, bool transposed, int64_t groups) {
  // Taps first, then inputs, groups and outputs.
  View source = weight.split(0, groups).moved(transposed ? 1 : 2, 0);
  for (int64_t dim = 3; dim < source.rank(); ++dim) source = source.moved(-1, 0);
  const View packed = View::temporary(source.sizes, weight.dtype);
  assign(packed, scale.is_absent() ? source : Term(source) * scale.split(0, groups));
  return packed;
}

bool is_depthwise(const ConvolutionWindow& window) {
  return window.groups > 1 && window.input_channels() == window.groups &&
         window.output_channels() == window.groups;
}

void convolve(const View& input, const View& packed, const ConvolutionWindow& window,
              const View& result, const Epilogue& epilogue) {
  if (result.numel() == 0) return;
  const int64_t rank = window.rank();
  const DimVector weight_sizes{checked_numel(window.weight_sizes.slice(2)),
                               window.input_channels() / window.groups, window.output_channels()};
  Operands all{as_volumes(input, rank), packed.with(weight_sizes, contiguous_strides(weight_sizes)),
               as_volumes(result, rank), epilogue};
  all.epilogue.residual = as_volumes(epilogue.residual.expanded(result.sizes), rank);
  const auto phases = [&](int64_t axis) {
    return phases_along(window, axis + rank - 3, all.result.size(2 + axis));
  };
  for (const Phase& planes : phases(0)) {
    for (const Phase& rows : phases(1)) {
      for (const Phase& columns : phases(2)) run_phase(all, window, {planes, rows, columns});
    }
  }
}

}  // namespace rush::vulkan_backend
