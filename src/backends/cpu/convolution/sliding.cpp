#include "backends/cpu/convolution/sliding.h"

#include <algorithm>

#include "backends/cpu/convolution/pixel_passes.h"
#include "backends/cpu/convolution/sliding_kernels.h"
#include "backends/cpu/gemm/micro_kernels.h"
#include "backends/cpu/gemm/packing.h"
#include "backends/cpu/gemm/partition.h"
#include "backends/cpu/scratch.h"
#include "core/os/cache_size.h"

namespace rush::cpu {
namespace {

constexpr int64_t kMostTaps = 7;
// A tile goes down this many rows, and finds most of its input in L1.
constexpr int64_t kMostRowsAtOnce = 8;

int64_t channels_of(const ConvolutionShape& shape) { return shape.groups * shape.outputs; }

// Which of `count` inputs from `first` lie inside an axis.
Interval inside(const ConvolutionAxis& axis, int64_t first, int64_t count) {
  const int64_t begin = std::clamp<int64_t>(-first, 0, count);
  return {begin, std::clamp(axis.input - first, begin, count) - begin};
}

bool fits_tiles(const ConvolutionShape& shape, const SlidingKernels& kernels) {
  const ConvolutionAxis& width = shape.width;
  const int64_t overhang = width.span(width.output) - width.padding - width.input;
  return kernels.long_tile != nullptr && width.output >= kShortTile &&
         std::max(width.padding, overhang) <= width.taps / 2 &&
         channels_of(shape) >= micro_kernels<float>().lanes;
}

SlidingKind kind_of(const PackedLayer& layer) {
  if (layer.packed == nullptr) return SlidingKind::Maximum;
  return layer.shape.inputs == 1 ? SlidingKind::Depthwise : SlidingKind::NarrowGroups;
}

// Tiles are always whole: the last along a row, and the last vector of channels, overlap the one
// before.
class Slider {
 public:
  Slider(const PackedLayer& layer, const SlidingBox& box)
      : layer_(layer),
        box_(box),
        width_(layer.shape.width),
        kernels_(sliding_kernels(kind_of(layer), width_)),
        has_tiles_(fits_tiles(layer.shape, kernels_)),
        lanes_(micro_kernels<float>().lanes),
        panel_width_(micro_kernels<float>().panel_width),
        terms_(layer.shape.taps() * layer.shape.inputs),
        rest_(has_tiles_ ? box.channels.count % lanes_ : 0),
        last_weights_(rest_ != 0 ? terms_ * lanes_ : 0) {
    if (rest_ == 0 || layer.packed == nullptr) return;
    for (int64_t lane = 0; lane < lanes_; ++lane) {
      const Rows<const float> source = weights_from(box.channels.end() - lanes_ + lane);
      for (int64_t term = 0; term < terms_; ++term)
        last_weights_[term * lanes_ + lane] = *source[term];
    }
  }

  void run() {
    const int64_t stride = layer_.shape.height.stride;
    const int64_t row_bytes = width_.input * stride * box_.channels.count * sizeof(float);
    const int64_t fitting = os::l2_cache_bytes() / 8 / std::max<int64_t>(row_bytes, 1);
    const int64_t count =
        even_block(box_.rows.count, std::clamp<int64_t>(fitting, 2, kMostRowsAtOnce));
    tiles_.input_step = box_.input.pixel_stride;
    tiles_.out_step = box_.out.pixel_stride;
    tiles_.group_size = layer_.shape.inputs;
    tiles_.taps_across = width_.taps;
    tiles_.finish = layer_.finish;
    for (int64_t y = box_.rows.first; y < box_.rows.end(); y += count) {
      const bool fetches_input = box_.input.period == 0;
      const bool fetches_out = box_.out.period == 0 && y + count < layer_.shape.height.output;
      tiles_.input_lookahead = fetches_input ? count * stride * box_.input.row_stride : 0;
      tiles_.out_lookahead = fetches_out ? count * box_.out.row_stride : 0;
      run_rows({y, std::min(count, box_.rows.end() - y)});
    }
  }

 private:
  Rows<const float> weights_from(int64_t channel) const {
    if (layer_.packed == nullptr) return {};
    // A panel's width and the lanes are powers of two.
    const int64_t first = channel & -panel_width_;
    const int64_t padded = (channels_of(layer_.shape) - first + lanes_ - 1) & -lanes_;
    return {layer_.packed + first * terms_ + channel - first, std::min(panel_width_, padded)};
  }

  void run_rows(Interval some) {
    const ConvolutionAxis& height = layer_.shape.height;
    SlidingRow rows[kMostRowsAtOnce];
    const float* inputs[kMostRowsAtOnce][kMostTaps];
    for (int64_t i = 0; i < some.count; ++i) {
      const int64_t top = (some.first + i) * height.stride - height.padding;
      const Interval taps = inside(height, top, height.taps);
      for (int64_t tap = 0; tap < taps.count; ++tap)
        inputs[i][tap] = box_.input.row(top + taps.first + tap);
      float* const out = box_.out.row(some.first + i);
      rows[i] = {inputs[i], taps, out,
                 box_.addend != nullptr ? box_.addend + (out - box_.out.data) : nullptr};
    }
    tiles_.rows = rows;
    tiles_.row_count = some.count;
    for (int64_t x = 0; x < width_.output;) {
      const bool is_long = width_.output >= kLongTile && width_.output - x > kShortTile;
      const int64_t pixels = !has_tiles_ ? 1 : is_long ? kLongTile : kShortTile;
      x = std::min(x + pixels, width_.output);
      run_pixels({x - pixels, pixels});
    }
    const bool sums = box_.row_sums.data != nullptr;
    for (int64_t i = 0; i < some.count && (sums || !layer_.finish.is_simple()); ++i) {
      activate_pixels({rows[i].out, width_.output, box_.channels.count, box_.out.pixel_stride},
                      layer_.finish, sums ? box_.row_sums[some.first + i] : nullptr);
    }
  }

  void run_pixels(Interval pixels) {
    const SlidingKernels::Function kernel = pixels.count == kLongTile    ? kernels_.long_tile
                                            : pixels.count == kShortTile ? kernels_.short_tile
                                                                         : kernels_.one_pixel;
    const int64_t column = pixels.first * width_.stride - width_.padding;
    tiles_.inside = inside(width_, column, width_.span(pixels.count));
    const auto run_channels = [&](Interval channels, Rows<const float> weights) {
      tiles_.channels = channels.count;
      tiles_.input_offset = column * tiles_.input_step + channels.first;
      tiles_.out_offset = pixels.first * tiles_.out_step + channels.first;
      tiles_.weights = weights;
      if (layer_.finish.bias != nullptr)
        tiles_.finish.bias = layer_.finish.bias + box_.channels.first + channels.first;
      kernel(tiles_);
    };
    const int64_t whole = box_.channels.count - rest_;
    for (int64_t first = 0; first < whole; first += panel_width_) {
      run_channels({first, std::min(panel_width_, whole - first)},
                   weights_from(box_.channels.first + first));
    }
    if (rest_ != 0)
      run_channels({box_.channels.count - lanes_, lanes_}, {last_weights_.data(), lanes_});
  }

  const PackedLayer& layer_;
  const SlidingBox& box_;
  const ConvolutionAxis& width_;
  const SlidingKernels kernels_;
  const bool has_tiles_;
  const int64_t lanes_;
  const int64_t panel_width_;
  const int64_t terms_;
  const int64_t rest_;  // The channels after the last whole vector.
  const Scratch<float> last_weights_;
  SlidingTiles tiles_{};
};

// For an input whose channels are not last. The rows beneath the box are copied a few at a time.
void slide_over_copies(const PackedLayer& layer, const Images<const float>& image, SlidingBox box) {
  const ConvolutionAxis& height = layer.shape.height;
  const int64_t width = layer.shape.width.input;
  const int64_t channels = box.channels.count;
  const int64_t period = std::min(height.span(kMostRowsAtOnce), height.input);
  const Scratch<float> copy(period * width * channels);
  const RowRing<float> ring{copy.data(), width * channels, channels, period};
  box.input = {ring.data, ring.row_stride, ring.pixel_stride, period};
  const Interval rows = box.rows;
  for (int64_t y = rows.first, copied = 0; y < rows.end(); y += kMostRowsAtOnce) {
    box.rows = {y, std::min(kMostRowsAtOnce, rows.end() - y)};
    const Interval needed = rows_beneath(height, box.rows);
    for (copied = std::max(copied, needed.first); copied < needed.end(); ++copied) {
      copy_to_rows<float>(
          {image.at(0, copied, 0), width, channels, image.pixel_stride, image.channel_stride},
          ring.row(copied), channels);
    }
    slide(layer, box);
  }
}

}  // namespace

bool can_slide(const ConvolutionShape& shape) {
  return (shape.is_depthwise() || has_narrow_groups(shape)) && !shape.transposed &&
         shape.depth.taps == 1 && shape.height.dilation == 1 && shape.width.dilation == 1 &&
         shape.height.taps <= kMostTaps;
}

bool has_narrow_groups(const ConvolutionShape& shape) {
  const auto is_usual = [](const ConvolutionAxis& axis) {
    return axis.taps == 3 && axis.stride <= 2 && axis.dilation == 1;
  };
  const int64_t lanes = micro_kernels<float>().lanes;
  return shape.depth.taps == 1 && shape.groups > 1 && shape.inputs == shape.outputs &&
         shape.inputs > 1 && shape.inputs < lanes && lanes % shape.inputs == 0 &&
         !shape.transposed && is_usual(shape.height) && is_usual(shape.width);
}

bool slides_quickly(const ConvolutionShape& shape) {
  return shape.is_depthwise() && can_slide(shape) &&
         fits_tiles(shape, sliding_kernels(SlidingKind::Depthwise, shape.width));
}

Interval rows_beneath(const ConvolutionAxis& height, Interval rows) {
  const int64_t top = rows.first * height.stride - height.padding;
  const Interval some = inside(height, top, height.span(rows.count));
  return {std::clamp<int64_t>(top, 0, height.input), some.count};
}

void slide(const PackedLayer& layer, const SlidingBox& box) { Slider(layer, box).run(); }

int64_t count_channel_blocks(int64_t channels) {
  const MicroKernels<float>& kernels = micro_kernels<float>();
  return divide_up(std::max<int64_t>(channels - kernels.lanes + 1, 1), kernels.panel_width);
}

Interval channel_blocks(int64_t channels, Interval blocks) {
  const int64_t width = micro_kernels<float>().panel_width;
  const bool is_last = blocks.end() == count_channel_blocks(channels);
  return {blocks.first * width, is_last ? channels - blocks.first * width : blocks.count * width};
}

void convolve_sliding(const Convolution<float>& convolution, const float* packed) {
  const ConvolutionShape& shape = convolution.shape;
  const int64_t planes = shape.batch * shape.depth.output;
  const int64_t channels = channels_of(shape);
  const int64_t blocks = count_channel_blocks(channels);
  // A thread that took some of the channels would read and write memory in short pieces.
  const bool splits_channels = planes * shape.height.output < 3 * get_num_threads();
  const Workload work{.batch = planes,
                      .rows = shape.height.output,
                      .columns = splits_channels ? blocks : 1,
                      .depth = shape.width.output * shape.taps() * shape.inputs *
                               (splits_channels ? channels / blocks : channels)};
  for_each_share(work, [&](const Share& share) {
    const Interval some =
        splits_channels ? channel_blocks(channels, share.columns) : Interval{0, channels};
    const int64_t index = share.item / shape.depth.output;
    const int64_t plane = share.item % shape.depth.output;
    SlidingBox box{.rows = share.rows,
                   .channels = some,
                   .out = rows_of(convolution.out.plane(plane), index, some.first)};
    if (convolution.addend != nullptr)
      box.addend = convolution.addend + (box.out.data - convolution.out.data);
    PackedLayer layer{shape, packed, convolution.finish};
    const int64_t z = plane * shape.depth.stride - shape.depth.padding;
    const bool is_padding = z < 0 || z >= shape.depth.input;
    if (is_padding) layer.shape.height.input = 0;
    Images<const float> image = convolution.input.plane(is_padding ? 0 : z);
    image.data = image.at(index, 0, 0) + some.first * image.channel_stride;
    if (image.channel_stride != 1) return slide_over_copies(layer, image, box);
    box.input = rows_of(image, 0, 0);
    slide(layer, box);
  });
}

}  // namespace rush::cpu
