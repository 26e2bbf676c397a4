// Each group's weights are a packed matrix with a column for each output channel, and a row for
// each tap and input channel. A transposed convolution has such matrices for each of its phases.

#include <algorithm>

#include <rushlight/parallel.h>

#include "backends/cpu/convolution/direct.h"
#include "backends/cpu/convolution/phases.h"
#include "backends/cpu/gemm/micro_kernels.h"
#include "backends/cpu/gemm/packing.h"
#include "backends/cpu/scratch.h"

namespace rush::cpu {
namespace {

constexpr int64_t kElementsPerThread = 1 << 15;

// `filter` starts at the panel's first output channel.
template <class T>
void pack_panel(const ConvolutionShape& shape, Filter<T> filter, int64_t columns, T* panel) {
  const int64_t width = packed_size<T>(1, columns);
  const int64_t depth = shape.taps() * shape.inputs;
  // PyTorch's usual order is transposed in one piece, which is far quicker than tap by tap.
  const int64_t plane_taps = shape.height.taps * shape.width.taps;
  const bool is_usual = shape.taps() > 1 && filter.column_stride == 1 &&
                        filter.input_stride == shape.taps() &&
                        (shape.height.taps == 1 || filter.row_stride == shape.width.taps) &&
                        (shape.depth.taps == 1 || filter.plane_stride == plane_taps);
  const Scratch<T> transposed(is_usual ? depth * width : 0);
  if (is_usual) {
    copy_to_rows<T>({filter.data, depth, columns, 1, filter.output_stride}, transposed.data(),
                    width);
    filter = {.data = transposed.data(),
              .output_stride = 1,
              .input_stride = shape.taps() * width,
              .row_stride = shape.width.taps * width,
              .column_stride = width,
              .scale = filter.scale,
              .plane_stride = plane_taps * width};
  }
  T* target = panel;
  for (int64_t z = 0; z < shape.depth.taps; ++z) {
    for (int64_t y = 0; y < shape.height.taps; ++y) {
      const T* const row = filter.data + z * filter.plane_stride + y * filter.row_stride;
      for (int64_t x = 0; x < shape.width.taps; ++x, target += shape.inputs * width) {
        const T* const tap = row + x * filter.column_stride;
        pack<T>({tap, shape.inputs, columns, filter.input_stride, filter.output_stride}, target);
      }
    }
  }
  for (int64_t row = 0; filter.scale != nullptr && row < depth; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      panel[row * width + column] *= filter.scale[column];
    }
  }
}

template <class T>
void pack_ordinary(ConvolutionShape shape, Filter<T> filter, T* packed) {
  if (shape.is_depthwise()) {
    shape.outputs = shape.groups;
    shape.groups = 1;
    filter.output_stride = filter.group_stride;
  }
  const int64_t width = micro_kernels<T>().panel_width;
  const int64_t depth = shape.taps() * shape.inputs;
  const int64_t panels = divide_up(shape.outputs, width);
  if (depth == 0) return;
  const int64_t grain = divide_up(kElementsPerThread, depth * width);
  parallel_for(0, shape.groups * panels, grain, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const int64_t group = index / panels;
      const int64_t column = index % panels * width;
      Filter<T> part = filter;
      part.data += group * filter.group_stride + column * filter.output_stride;
      if (part.scale != nullptr) part.scale += group * shape.outputs + column;
      pack_panel(shape, part, std::min(width, shape.outputs - column),
                 packed + group * packed_size<T>(depth, shape.outputs) + column * depth);
    }
  });
}

}  // namespace

template <class T>
int64_t direct_weight_size(const ConvolutionShape& shape) {
  if (shape.is_depthwise()) return packed_size<T>(shape.taps(), shape.groups);
  return shape.groups * packed_size<T>(shape.taps() * shape.inputs, shape.outputs);
}

template <class T>
void pack_direct_weight(const ConvolutionShape& shape, const Filter<T>& filter, T* packed) {
  if (!shape.transposed) return pack_ordinary(shape, filter, packed);
  const TapSets planes(shape.depth);
  const TapSets rows(shape.height);
  const TapSets columns(shape.width);
  ConvolutionShape phase = shape;
  Filter<T> reversed = filter;
  reversed.plane_stride *= -planes.period();
  reversed.row_stride *= -rows.period();
  reversed.column_stride *= -columns.period();
  for (int64_t z = 0; z < planes.count(); ++z) {
    for (int64_t y = 0; y < rows.count(); ++y) {
      for (int64_t x = 0; x < columns.count(); ++x) {
        phase.depth.taps = planes.taps_in(z);
        phase.height.taps = rows.taps_in(y);
        phase.width.taps = columns.taps_in(x);
        reversed.data = filter.data + planes.last_tap_in(z) * filter.plane_stride +
                        rows.last_tap_in(y) * filter.row_stride +
                        columns.last_tap_in(x) * filter.column_stride;
        pack_ordinary(phase, reversed, packed);
        packed += direct_weight_size<T>(phase);
      }
    }
  }
}

template int64_t direct_weight_size<float>(const ConvolutionShape&);
template int64_t direct_weight_size<double>(const ConvolutionShape&);
template void pack_direct_weight(const ConvolutionShape&, const Filter<float>&, float*);
template void pack_direct_weight(const ConvolutionShape&, const Filter<double>&, double*);

}  // namespace rush::cpu
