#include "backends/cpu/convolution/winograd.h"

#include <algorithm>
#include <atomic>

#include "backends/cpu/convolution/direct.h"
#include "backends/cpu/convolution/winograd_transforms.h"
#include "backends/cpu/gemm/blocked_product.h"
#include "backends/cpu/gemm/micro_kernels.h"
#include "backends/cpu/gemm/packing.h"
#include "backends/cpu/gemm/partition.h"
#include "backends/cpu/scratch.h"
#include "core/os/cache_size.h"

namespace rush::cpu {
namespace {

// In the time of multiply-adds: reading a weight from memory, and transforming one value.
constexpr double kWeightCost = 20;
constexpr double kTransformCost = 16;
// A smaller gain is not worth the memory.
constexpr double kLeastGain = 1.15;
// All weights stream past once for each block of tiles.
constexpr int64_t kLeastBlockTiles = 24;

int64_t count_tiles(const ConvolutionShape& shape, int side) {
  return shape.batch * divide_up(shape.height.output, side) * divide_up(shape.width.output, side);
}

// Of `products` matrix products with this many rows, whose weights arrive while they compute.
double product_cost(const ConvolutionShape& shape, int64_t products, int64_t rows) {
  return static_cast<double>(products * shape.inputs * shape.outputs) *
         std::max(static_cast<double>(rows), kWeightCost);
}

double winograd_cost(const ConvolutionShape& shape, int side) {
  const int64_t tiles = count_tiles(shape, side);
  const int64_t positions = winograd_positions(side);
  return product_cost(shape, positions, tiles) +
         kTransformCost * static_cast<double>(tiles) *
             static_cast<double>(positions * (shape.inputs + shape.outputs));
}

// Transforms a block of tiles, multiplies them position by position, and transforms them back.
class WinogradBlock {
 public:
  WinogradBlock(const Convolution<float>& convolution, int side, Interval tiles, Interval outputs)
      : convolution_(convolution),
        shape_(convolution.shape),
        transforms_(winograd_transforms(side)),
        side_(side),
        tiles_(tiles),
        outputs_(outputs),
        channels_(std::max(shape_.inputs, outputs.count)),
        // An odd number of lines keeps a tile's positions out of each other's cache sets.
        slot_size_((divide_up(tiles.count * channels_, 16) | 1) * 16),
        slots_((winograd_positions(side) + 1) * slot_size_),
        spare_(2 * channels_) {
    std::fill(spare_.begin(), spare_.end(), 0.0f);
  }

  /// Returns whether every sum was finite.
  bool run(const float* packed) const {
    for_each_tile([&](int64_t index, const Corner& corner) { transform_input(index, corner); });
    multiply(packed);
    bool is_finite = true;
    for_each_tile(
        [&](int64_t index, const Corner& corner) { is_finite &= transform_output(index, corner); });
    return is_finite;
  }

 private:
  struct Corner {
    int64_t image;
    int64_t y;
    int64_t x;
  };

  template <class Body>
  void for_each_tile(const Body& body) const {
    const int64_t across = divide_up(shape_.width.output, side_);
    const int64_t down = divide_up(shape_.height.output, side_);
    const int64_t first = tiles_.first;
    Corner corner{first / across / down, first / across % down * side_, first % across * side_};
    for (int64_t index = 0; index < tiles_.count; ++index) {
      body(index, corner);
      corner.x += side_;
      if (corner.x >= shape_.width.output) corner = {corner.image, corner.y + side_, 0};
      if (corner.y >= shape_.height.output) corner = {corner.image + 1, 0, 0};
    }
  }

  // The inputs of position p lie in slot p + 1. Its sums go to slot p, which is free by then.
  float* slot(int64_t index) const { return slots_.data() + index * slot_size_; }
  const float* zeros() const { return spare_.data(); }
  float* discarded() const { return spare_.data() + channels_; }

  void transform_input(int64_t index, const Corner& corner) const {
    const Images<const float> input = convolution_.input;
    const int64_t top = corner.y - shape_.height.padding;
    const int64_t left = corner.x - shape_.width.padding;
    const float* pixels[winograd_positions(4)];
    const int64_t size = side_ + 2;
    const int64_t x_end = std::min(left + size, shape_.width.input);
    const int64_t y_end = std::min(top + size, shape_.height.input);
    std::fill(std::begin(pixels), std::end(pixels), zeros());
    for (int64_t y = std::max<int64_t>(top, 0); y < y_end; ++y) {
      for (int64_t x = std::max<int64_t>(left, 0); x < x_end; ++x) {
        pixels[(y - top) * size + x - left] = input.at(corner.image, y, x);
      }
    }
    transforms_.input(pixels, shape_.inputs, side_ * input.pixel_stride,
                      {slot(1) + index * shape_.inputs, slot_size_});
  }

  void multiply(const float* packed) const {
    const int64_t matrix_size = shape_.inputs * shape_.outputs;
    Product<float> product;
    product.rows = tiles_.count;
    product.columns = outputs_.count;
    product.segments.length = shape_.inputs;
    product.right = {packed + outputs_.first * shape_.inputs, shape_.inputs, outputs_.count};
    product.right_is_packed = true;
    Blocking blocking = choose_blocking(product);
    blocking.prefetches_left = blocking.prefetches_out = false;
    const int64_t positions = winograd_positions(side_);
    const int64_t elements = positions * (shape_.inputs * outputs_.count + slot_size_);
    const bool weights_evict_tiles = elements * int64_t{sizeof(float)} > os::l2_cache_bytes();
    for (int64_t position = 0; position < positions; ++position) {
      product.left = {slot(position + 1), shape_.inputs};
      product.out = {slot(position), outputs_.count};
      product.next_right = product.right.data + matrix_size;
      if (weights_evict_tiles && position + 1 < positions) product.next_left = slot(position + 2);
      multiply_blocks(product, blocking);
      product.right.data = product.next_right;
    }
  }

  bool transform_output(int64_t index, const Corner& corner) const {
    const Images<float> out = convolution_.out;
    const float* const addend = convolution_.addend;

    OutputTile tile;
    tile.channels = outputs_.count;
    tile.lookahead = side_ * out.pixel_stride;
    for (int64_t y = corner.y, i = 0; y < corner.y + side_; ++y) {
      for (int64_t x = corner.x; x < corner.x + side_; ++x, ++i) {
        const bool is_inside = y < shape_.height.output && x < shape_.width.output;
        tile.out[i] = is_inside ? out.at(corner.image, y, x) + outputs_.first : discarded();
        tile.addend[i] =
            is_inside && addend != nullptr ? addend + (tile.out[i] - out.data) : zeros();
      }
    }
    if (addend == nullptr) tile.addend[0] = nullptr;
    Finish<float> finish = convolution_.finish;
    if (finish.bias != nullptr) finish.bias += outputs_.first;
    return transforms_.output({slot(0) + index * outputs_.count, slot_size_}, tile, finish);
  }

  const Convolution<float>& convolution_;
  const ConvolutionShape& shape_;
  const WinogradTransforms transforms_;
  const int side_;
  const Interval tiles_;
  const Interval outputs_;
  const int64_t channels_;
  const int64_t slot_size_;
  const Scratch<float> slots_;
  const Scratch<float> spare_;
};

bool run_blocks(const Convolution<float>& convolution, int side, const float* packed) {
  const ConvolutionShape& shape = convolution.shape;
  const int64_t tiles = count_tiles(shape, side);
  const int64_t positions = winograd_positions(side);
  const int64_t tile_bytes =
      (positions + 1) * std::max(shape.inputs, shape.outputs) * sizeof(float);
  const int64_t block =
      even_block(tiles, std::max(kLeastBlockTiles, os::l2_cache_bytes() / 2 / tile_bytes));
  const Workload work{.batch = divide_up(tiles, block),
                      .rows = block,
                      .columns = shape.outputs,
                      .depth = positions * shape.inputs,
                      .column_unit = micro_kernels<float>().panel_width};
  std::atomic<bool> is_finite = true;
  for_each_share(work, [&](const Share& share) {
    const int64_t first = share.item * block + share.rows.first;
    const Interval some_tiles{first, std::min(share.rows.count, tiles - first)};
    if (some_tiles.count <= 0) return;
    if (!WinogradBlock(convolution, side, some_tiles, share.columns).run(packed)) is_finite = false;
  });
  return is_finite;
}

// Writes the nine taps again, each an inputs x outputs matrix with contiguous rows.
void recover_taps(const ConvolutionShape& shape, int side, const float* packed, float* taps) {
  struct Term {
    int position;
    float factor;
  };
  static constexpr Term kInverseOf2[3][2] = {{{0, 1}, {}}, {{1, 1}, {2, -1}}, {{3, 1}, {}}};
  static constexpr Term kInverseOf4[3][2] = {{{0, 4}, {}}, {{1, -3}, {2, 3}}, {{5, 1}, {}}};
  const auto& inverse = side == 2 ? kInverseOf2 : kInverseOf4;
  const int64_t matrix_size = shape.inputs * shape.outputs;
  const int64_t panel_width = micro_kernels<float>().panel_width;
  std::fill_n(taps, 9 * matrix_size, 0.0f);
  for (int term = 0; term < 9 * 4; ++term) {
    const int tap = term / 4;
    const Term down = inverse[tap / 3][term / 2 % 2];
    const Term across = inverse[tap % 3][term % 2];
    const float* source = packed + (down.position * (side + 2) + across.position) * matrix_size;
    for (int64_t first = 0; first < shape.outputs; first += panel_width) {
      const int64_t width = std::min(panel_width, shape.outputs - first);
      for (int64_t row = 0; row < shape.inputs; ++row, source += width) {
        float* const target = taps + tap * matrix_size + row * shape.outputs + first;
        for (int64_t i = 0; i < width; ++i) target[i] += down.factor * across.factor * source[i];
      }
    }
  }
}

void convolve_from_channels_first(const Convolution<float>& convolution, int side,
                                  const float* packed) {
  const ConvolutionShape& shape = convolution.shape;
  const Images<const float>& input = convolution.input;
  const int64_t height = shape.height.input;
  const int64_t row_size = shape.width.input * shape.inputs;
  const Scratch<float> copy(shape.batch * height * row_size);
  parallel_for(0, shape.batch * height, divide_up(1 << 15, row_size),
               [&](int64_t begin, int64_t end) {
                 for (int64_t row = begin; row < end; ++row) {
                   copy_to_rows<float>({input.at(row / height, row % height, 0), shape.width.input,
                                        shape.inputs, input.pixel_stride, input.channel_stride},
                                       copy.data() + row * row_size, shape.inputs);
                 }
               });
  Convolution<float> from_copy = convolution;
  from_copy.input = {copy.data(), height * row_size, row_size, shape.inputs};
  convolve_winograd(from_copy, side, packed);
}

}  // namespace

bool suits_winograd(const ConvolutionShape& shape) {
  const auto is_plain = [](const ConvolutionAxis& axis) {
    return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  const auto fills_vectors = [](int64_t channels) {
    return channels > 0 && channels % micro_kernels<float>().lanes == 0;
  };
  return !shape.transposed && shape.groups == 1 && is_plain(shape.height) &&
         is_plain(shape.width) && fills_vectors(shape.inputs) && fills_vectors(shape.outputs);
}

int choose_winograd_tile(const ConvolutionShape& shape) {
  if (!suits_winograd(shape)) return 0;
  int best = 0;
  double least_cost = product_cost(shape, 9, count_tiles(shape, 1));
  for (const int side : {2, 4}) {
    if (const double cost = winograd_cost(shape, side); cost * kLeastGain < least_cost) {
      best = side;
      least_cost = cost;
    }
  }
  return best;
}

void pack_winograd_weight(const ConvolutionShape& shape, int tile_side, const Filter<float>& filter,
                          float* packed) {
  const int64_t width = micro_kernels<float>().panel_width;
  parallel_tasks(divide_up(shape.outputs, width), [&](int64_t panel) {
    const int64_t first = panel * width;
    ConvolutionShape panel_shape = shape;
    panel_shape.outputs = std::min(width, shape.outputs - first);
    Filter<float> panel_filter = filter;
    panel_filter.data += first * filter.output_stride;
    if (filter.scale != nullptr) panel_filter.scale += first;
    const int64_t count = shape.inputs * panel_shape.outputs;
    const Scratch<float> taps(9 * count);
    pack_direct_weight(panel_shape, panel_filter, taps.data());
    winograd_transforms(tile_side).weights(
        {taps.data(), count}, count, {packed + first * shape.inputs, shape.inputs * shape.outputs});
  });
}

void convolve_winograd(const Convolution<float>& convolution, int tile_side, const float* packed) {
  if (convolution.input.channel_stride != 1) {
    return convolve_from_channels_first(convolution, tile_side, packed);
  }
  if (run_blocks(convolution, tile_side, packed)) return;

  // The transforms spread an infinity or a NaN over its whole tile, so start again without them.
  const ConvolutionShape& shape = convolution.shape;
  const int64_t matrix_size = shape.inputs * shape.outputs;
  const Scratch<float> taps(9 * matrix_size);
  recover_taps(shape, tile_side, packed, taps.data());
  convolve_unpacked<float>(convolution, {.data = taps.data(),
                                         .output_stride = 1,
                                         .input_stride = shape.outputs,
                                         .row_stride = 3 * matrix_size,
                                         .column_stride = matrix_size});
}

}  // namespace rush::cpu
