// Each group's weights are a packed matrix with a column for each output channel, and a row for
// each tap and input channel. A transposed convolution has such matrices for each of its phases.

#include <algorithm>

#include <rushlight/parallel.h>

#include "backends/cpu/convolution/direct.h"
#include "backends/cpu/convolution/phases.h"
#include "backends/cpu/convolution/sliding.h"
#include "backends/cpu/gemm/micro_kernels.h"
#include "backends/cpu/gemm/packing.h"
#include "backends/cpu/scratch.h"

namespace rush::cpu {
namespace {

constexpr int64_t kElementsPerThread = 1 << 15;
// Weights are rearranged about this many rows of a panel at a time, which stay in the cache.
constexpr int64_t kRowsAtOnce = 288;

struct Tap {
  int64_t offset;  // In the filter.
  Interval phase;  // The taps that share its matrices.
};

// Lists the taps in their packed order.
template <class T>
void list_taps(const ConvolutionShape& shape, const Filter<T>& filter, Tap* taps) {
  int64_t count = 0;
  const auto add_phase = [&](const ConvolutionShape& phase, const Filter<T>& part) {
    const Interval members{count, phase.taps()};
    for (int64_t z = 0; z < phase.depth.taps; ++z) {
      for (int64_t y = 0; y < phase.height.taps; ++y) {
        const int64_t row = part.data - filter.data + z * part.plane_stride + y * part.row_stride;
        for (int64_t x = 0; x < phase.width.taps; ++x)
          taps[count++] = {row + x * part.column_stride, members};
      }
    }
  };
  if (!shape.transposed) return add_phase(shape, filter);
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
        add_phase(phase, reversed);
      }
    }
  }
}

template <class T>
class WeightPacker {
 public:
  WeightPacker(const ConvolutionShape& shape, const Filter<T>& filter, T* packed)
      : shape_(shape), filter_(filter), packed_(packed), taps_(shape.taps()) {
    if (shape.is_depthwise()) {
      shape_.outputs = shape.groups;
      shape_.groups = 1;
      filter_.output_stride = filter.group_stride;
    }
    list_taps(shape, filter, taps_.data());
    const auto [lowest, highest] = std::minmax_element(
        taps_.begin(), taps_.end(), [](const Tap& a, const Tap& b) { return a.offset < b.offset; });
    window_ = {lowest->offset, highest->offset - lowest->offset + 1};
  }

  void run() const {
    const int64_t width = micro_kernels<T>().panel_width;
    const int64_t panels = divide_up(shape_.outputs, width);
    const int64_t block = even_block(shape_.inputs, divide_up(kRowsAtOnce, shape_.taps()));
    const int64_t blocks = divide_up(shape_.inputs, block);
    const int64_t grain = divide_up(kElementsPerThread, block * shape_.taps() * width);
    parallel_for(0, shape_.groups * panels * blocks, grain, [&](int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index) {
        const int64_t input = index % blocks * block;
        const int64_t output = index / blocks % panels * width;
        pack_block(index / blocks / panels, {input, std::min(block, shape_.inputs - input)},
                   {output, std::min(width, shape_.outputs - output)});
      }
    });
  }

 private:
  void pack_block(int64_t group, Interval inputs, Interval outputs) const {
    const int64_t width = packed_size<T>(1, outputs.count);
    Matrix<const T> source{filter_.data + window_.first + group * filter_.group_stride,
                           shape_.inputs, shape_.outputs, filter_.input_stride,
                           filter_.output_stride};
    source = source.block(inputs, outputs);
    // PyTorch's usual order has the taps innermost. Transposing them together is far quicker than
    // picking out each.
    const bool transposes = shape_.taps() > 1 && window_.count <= 2 * shape_.taps();
    const int64_t rows = inputs.count * window_.count;
    const Scratch<T> copy(transposes ? rows * width : 0);
    if (transposes) {
      const int64_t piece = source.row_stride == window_.count ? inputs.count : 1;
      for (int64_t input = 0; input < inputs.count; input += piece) {
        copy_to_rows<T>(
            {source.at(input, 0), piece * window_.count, outputs.count, 1, source.column_stride},
            &copy[input * window_.count * width], width);
      }
      source = {copy.data(), inputs.count, outputs.count, window_.count * width};
    }
    const int64_t tap_size = packed_size<T>(shape_.inputs, shape_.outputs);
    for (int64_t index = 0; index < shape_.taps(); ++index) {
      const auto [offset, phase] = taps_[index];
      T* const panel = packed_ + (phase.first * shape_.groups + group * phase.count) * tap_size +
                       outputs.first * phase.count * shape_.inputs;
      T* const target = panel + ((index - phase.first) * shape_.inputs + inputs.first) * width;
      Matrix<const T> tap = source;
      tap.data += (offset - window_.first) * (transposes ? width : 1);
      pack(tap, target);
      if (filter_.scale == nullptr) continue;
      const T* const scale = filter_.scale + group * shape_.outputs + outputs.first;
      for (int64_t row = 0; row < inputs.count; ++row) {
        for (int64_t i = 0; i < outputs.count; ++i) target[row * width + i] *= scale[i];
      }
    }
  }

  ConvolutionShape shape_;
  Filter<T> filter_;
  T* const packed_;
  const Scratch<Tap> taps_;
  Interval window_;  // The offsets from the first tap in memory to the last.
};

template <class T>
bool shares_vectors_among_groups(const ConvolutionShape& shape) {
  return std::is_same_v<T, float> && has_narrow_groups(shape);
}

template <class T>
void pack_narrow_groups(const ConvolutionShape& shape, const Filter<T>& filter, T* packed) {
  const int64_t terms = shape.taps() * shape.inputs;
  const int64_t channels = shape.groups * shape.outputs;
  const Scratch<Tap> taps(shape.taps());
  list_taps(shape, filter, taps.data());
  const Scratch<T> columns(channels * terms);
  T* target = columns.data();
  for (int64_t channel = 0; channel < channels; ++channel) {
    const T* const source = filter.data + channel / shape.outputs * filter.group_stride +
                            channel % shape.outputs * filter.output_stride;
    const T scale = filter.scale != nullptr ? filter.scale[channel] : 1;
    for (const Tap& tap : taps) {
      for (int64_t input = 0; input < shape.inputs; ++input)
        *target++ = source[tap.offset + input * filter.input_stride] * scale;
    }
  }
  pack<T>({columns.data(), terms, channels, 1, terms}, packed);
}

}  // namespace

template <class T>
int64_t direct_weight_size(const ConvolutionShape& shape) {
  if (shape.is_depthwise() || shares_vectors_among_groups<T>(shape))
    return packed_size<T>(shape.taps() * shape.inputs, shape.groups * shape.outputs);
  return shape.groups * packed_size<T>(shape.taps() * shape.inputs, shape.outputs);
}

template <class T>
void pack_direct_weight(const ConvolutionShape& shape, const Filter<T>& filter, T* packed) {
  if (shares_vectors_among_groups<T>(shape)) return pack_narrow_groups(shape, filter, packed);
  if (shape.taps() * shape.inputs > 0) WeightPacker<T>(shape, filter, packed).run();
}

template int64_t direct_weight_size<float>(const ConvolutionShape&);
template int64_t direct_weight_size<double>(const ConvolutionShape&);
template void pack_direct_weight(const ConvolutionShape&, const Filter<float>&, float*);
template void pack_direct_weight(const ConvolutionShape&, const Filter<double>&, double*);

}  // namespace rush::cpu
