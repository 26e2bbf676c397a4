#include "backends/cpu/convolution/winograd.h"

#include <algorithm>
#include <atomic>
#include <optional>

#include "backends/cpu/convolution/direct.h"
#include "backends/cpu/convolution/thin_product.h"
#include "backends/cpu/convolution/winograd_tiles.h"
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
// The inputs that one product sums, with weights that are transformed in advance or as they go.
constexpr int64_t kMostDepth = 512;
constexpr int64_t kPanelDepth = 128;
// For tiles of 4, the output's transform magnifies the rounding errors of the sums. Partial sums
// this short, gathered into at most this many parts of a panel's depth, keep an eager call as close
// to PyTorch as its other products are.
constexpr int64_t kAccurateSum = 16;
constexpr int64_t kMostParts = 4;
// Making one value of the weights, in a call that does.
constexpr double kPackingCost = 30;
// A call with fewer multiply-adds is quick anyway, and keeps the accuracy of the plain sum.
constexpr double kLeastWorkOfACall = 1 << 24;
// Weights are transformed for this many inputs at a time, so that their taps stay in the cache.
constexpr int64_t kInputsAtOnce = 32;

int64_t count_tiles(const ConvolutionShape& shape, int side) {
  return shape.batch * divide_up(shape.height.output, side) * divide_up(shape.width.output, side);
}

// Of `products` matrix products with this many rows, whose weights arrive while they compute.
double product_cost(const ConvolutionShape& shape, WeightUse use, int64_t products, int64_t rows) {
  return static_cast<double>(products * shape.inputs * shape.outputs) *
         (std::max(static_cast<double>(rows), kWeightCost) +
          (use == WeightUse::Once ? kPackingCost : 0));
}

double winograd_cost(const ConvolutionShape& shape, WeightUse use, int side) {
  const int64_t tiles = count_tiles(shape, side);
  const int64_t positions = winograd_positions(side);
  return product_cost(shape, use, positions, tiles) +
         kTransformCost * static_cast<double>(tiles) *
             static_cast<double>(positions * (shape.inputs + shape.outputs));
}

// Writes a panel, or some of its rows, at each position.
void transform_weights(const ConvolutionShape& whole, int side, const Filter<float>& filter,
                       Interval inputs, Interval outputs, Positions<float> target) {
  ConvolutionShape shape = whole;
  shape.outputs = outputs.count;
  const Scratch<float> taps(9 * kInputsAtOnce * outputs.count);
  for (int64_t input = inputs.first; input < inputs.end(); input += shape.inputs) {
    shape.inputs = std::min(kInputsAtOnce, inputs.end() - input);
    Filter<float> part = filter;
    part.data += input * filter.input_stride + outputs.first * filter.output_stride;
    if (filter.scale != nullptr) part.scale += outputs.first;
    const int64_t count = shape.inputs * shape.outputs;
    pack_direct_weight(shape, part, taps.data());
    winograd_transforms(side).weights({taps.data(), count}, count, target);
    target.data += count;
  }
}

// One product for each position. Each operand's matrices are evenly spaced.
struct PositionProducts {
  int64_t positions;
  int64_t tiles;
  int64_t inputs;
  int64_t outputs;
  TileRows left;
  Positions<const float> right;
  TileRows out;
  bool adds = false;  // Only to rows without gaps.
  bool left_is_cold = false;
  /// If it is set, the products are thin ones.
  std::optional<ThinOptions> thin;
  FetchList* upcoming = nullptr;
};

void multiply(const PositionProducts& all) {
  Product<float> product;
  product.rows = all.tiles;
  product.columns = all.outputs;
  product.segments.length = all.inputs;
  product.right = {all.right.data, all.inputs, all.outputs};
  product.right_is_packed = true;
  Blocking blocking = choose_blocking(product);
  blocking.prefetches_left = blocking.prefetches_out = false;
  // Unlike the chosen depth, this one does not depend on how threads share the tiles.
  blocking.depth = kMostDepth;
  // What is added is summed on its own first, which rounds better.
  const Scratch<float> part(all.adds ? all.tiles * all.out.stride : 0);
  for (int64_t position = 0; position < all.positions; ++position) {
    product.left = {all.left.first.at(position, 0), all.left.stride};
    product.out = {all.out.first.at(position, 0), all.out.stride};
    if (all.adds) product.out.data = part.data();
    product.next_right = product.right.data + all.right.stride;
    if (all.left_is_cold) product.next_left = product.left.data + all.left.first.stride;
    if (all.thin) {
      ThinOptions options = *all.thin;
      options.upcoming =
          all.upcoming != nullptr ? all.upcoming->take(all.positions - position) : Upcoming();
      if (options.upcoming.count == 0 && all.left_is_cold)
        options.upcoming = {product.next_left, all.tiles * all.left.stride};
      multiply_thin(product, options);
    } else {
      multiply_blocks(product, blocking);
    }
    float* const sums = all.out.first.at(position, 0);
    std::transform(part.begin(), part.end(), sums, sums, [](float a, float b) { return a + b; });
    product.right.data = product.next_right;
  }
}

// How the products of a whole convolution are made, which must not depend on how threads share it.
struct BlockMethod {
  std::optional<ThinOptions> thin;
  bool fetches_images = false;
};

BlockMethod choose_method(const ConvolutionShape& shape, int side, WeightUse use) {
  BlockMethod method;
  const bool weights_stay = has_few_weights(winograd_positions(side) * shape.inputs, shape.outputs);
  const bool is_accurate = use == WeightUse::Once && side == 4;
  if (is_accurate || is_thin(count_tiles(shape, side), shape.inputs, shape.outputs) ||
      weights_stay) {
    method.thin = {.fetches_right = !weights_stay, .longest_sum = is_accurate ? kAccurateSum : 0};
    method.fetches_images = weights_stay;
  }
  return method;
}

// Transforms a block of tiles, multiplies them position by position, and transforms them back.
// Returns whether every sum was finite.
bool run_block(const Convolution<float>& convolution, const WinogradTiles& all, const float* packed,
               const BlockMethod& method, Interval tiles, Interval outputs) {
  const ConvolutionShape& shape = convolution.shape;
  const int64_t positions = all.positions();
  const int64_t slot = odd_lines(tiles.count * std::max(shape.inputs, outputs.count));
  // The inputs of position p lie in slot p + 1. Its sums go to slot p, which is free by then.
  const Scratch<float> slots((positions + 1) * slot);
  const TileRows inputs{{slots.data() + slot, slot}, shape.inputs};
  const TileRows sums{{slots.data(), slot}, outputs.count};
  const int64_t elements = positions * (shape.inputs * outputs.count + slot);
  all.read_input(convolution.input, tiles, inputs);
  FetchList upcoming;
  if (method.fetches_images) all.list_upcoming(convolution, tiles, upcoming);
  multiply({.positions = positions,
            .tiles = tiles.count,
            .inputs = shape.inputs,
            .outputs = outputs.count,
            .left = inputs,
            .right = {packed + outputs.first * shape.inputs, shape.inputs * shape.outputs},
            .out = sums,
            .left_is_cold = elements * int64_t{sizeof(float)} > os::l2_cache_bytes(),
            .thin = method.thin,
            .upcoming = &upcoming});
  return all.write_output(convolution, tiles, outputs, sums);
}

bool run_blocks(const Convolution<float>& convolution, int side, const float* packed,
                WeightUse use) {
  const ConvolutionShape& shape = convolution.shape;
  const WinogradTiles tiles(shape, side);
  const BlockMethod method = choose_method(shape, side, use);
  const int64_t tile_bytes =
      (tiles.positions() + 1) * std::max(shape.inputs, shape.outputs) * sizeof(float);
  // Weights that fill L2 many times over stream past too slowly to hide behind so few tiles.
  const int64_t weight_bytes = tiles.positions() * shape.inputs * shape.outputs * sizeof(float);
  const int64_t least = kLeastBlockTiles * (weight_bytes > 4 * os::l2_cache_bytes() ? 3 : 1);
  // What is fetched ahead takes room too.
  const int64_t room = os::l2_cache_bytes() * (method.fetches_images ? 5 : 8) / 16;
  const int64_t block = tiles.block_size(std::max(least, room / tile_bytes));
  const Workload work{.batch = divide_up(tiles.count(), block),
                      .rows = block,
                      .columns = shape.outputs,
                      .depth = tiles.positions() * shape.inputs,
                      .column_unit = micro_kernels<float>().panel_width};
  std::atomic<bool> is_finite = true;
  for_each_share(work, [&](const Share& share) {
    const int64_t first = share.item * block + share.rows.first;
    const Interval some{first, std::min(share.rows.count, tiles.count() - first)};
    if (some.count > 0 && !run_block(convolution, tiles, packed, method, some, share.columns))
      is_finite = false;
  });
  return is_finite;
}

bool runs_in_panels(const ConvolutionShape& shape, int side) {
  return count_tiles(shape, side) <= shape.outputs / 2;
}

// Where the tiles are far fewer than the outputs, it is they that are transformed in advance. The
// weights follow a piece at a time, and are used at once.
bool run_panels(const Convolution<float>& convolution, int side, const Filter<float>& filter) {
  const ConvolutionShape& shape = convolution.shape;
  const WinogradTiles tiles(shape, side);
  const int64_t positions = tiles.positions();
  const int64_t row_size = odd_lines(shape.inputs);
  const int64_t slot = odd_lines(tiles.count() * row_size);
  const Scratch<float> values(positions * slot);
  const TileRows inputs{{values.data(), slot}, row_size};
  parallel_for(
      0, tiles.count(), divide_up(1 << 15, positions * row_size), [&](int64_t first, int64_t end) {
        tiles.read_input(convolution.input, {first, end - first}, {inputs.at(first), row_size});
      });
  const MicroKernels<float>& kernels = micro_kernels<float>();
  const int64_t width = std::min(
      kernels.panel_width, round_up(divide_up(shape.outputs, get_num_threads()), kernels.lanes));
  const int64_t depth = even_block(shape.inputs, kPanelDepth, kLineFloats);
  std::atomic<bool> is_finite = true;
  parallel_tasks(divide_up(shape.outputs, width), [&](int64_t panel) {
    const Interval outputs{panel * width, std::min(width, shape.outputs - panel * width)};
    const int64_t weight_slot = odd_lines(depth * outputs.count);
    const int64_t sum_slot = odd_lines(tiles.count() * outputs.count);
    const Scratch<float> weights(positions * weight_slot);
    const Scratch<float> sums(positions * sum_slot);
    const TileRows out{{sums.data(), sum_slot}, outputs.count};
    for (int64_t input = 0; input < shape.inputs; input += depth) {
      const Interval some{input, std::min(depth, shape.inputs - input)};
      transform_weights(shape, side, filter, some, outputs, {weights.data(), weight_slot});
      multiply({.positions = positions,
                .tiles = tiles.count(),
                .inputs = some.count,
                .outputs = outputs.count,
                .left = {inputs.at(0, input), row_size},
                .right = {weights.data(), weight_slot},
                .out = out,
                .adds = input > 0,
                .left_is_cold = true,
                .thin = ThinOptions{.longest_sum = side == 4 ? kAccurateSum : 0}});
    }
    if (!tiles.write_output(convolution, {0, tiles.count()}, outputs, out)) is_finite = false;
  });
  return is_finite;
}

// Writes the nine taps again, each an inputs x outputs matrix with contiguous rows.
void recover_taps(const ConvolutionShape& shape, int side, const float* packed, float* taps) {
  struct Term {
    int position;
    float factor;
  };
  constexpr float kOdd = kSpreadAtNear / (2 * kNearPoint);
  static constexpr Term kInverseOf2[3][2] = {{{0, 1}, {}}, {{1, 1}, {2, -1}}, {{3, 1}, {}}};
  static constexpr Term kInverseOf4[3][2] = {
      {{0, kSpreadAtZero}, {}}, {{1, kOdd}, {2, -kOdd}}, {{5, 1}, {}}};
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

}  // namespace

bool suits_winograd(const ConvolutionShape& shape) {
  const auto is_plain = [](const ConvolutionAxis& axis) {
    return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  const auto fills_vectors = [](int64_t channels) {
    return channels > 0 && channels % micro_kernels<float>().lanes == 0;
  };
  const ConvolutionAxis& depth = shape.depth;
  const bool is_flat =
      depth.input == 1 && depth.output == 1 && depth.taps == 1 && depth.padding == 0;
  return !shape.transposed && shape.groups == 1 && is_flat && is_plain(shape.height) &&
         is_plain(shape.width) && fills_vectors(shape.inputs) && fills_vectors(shape.outputs);
}

int choose_winograd_tile(const ConvolutionShape& shape, WeightUse use) {
  if (!suits_winograd(shape)) return 0;
  int best = 0;
  double least_cost = product_cost(shape, use, 9, count_tiles(shape, 1));
  if (use == WeightUse::Once && least_cost < kLeastWorkOfACall) return 0;
  for (const int side : {2, 4}) {
    if (const double cost = winograd_cost(shape, use, side); cost * kLeastGain < least_cost) {
      best = side;
      least_cost = cost;
    }
  }
  return best;
}

int choose_accurate_winograd_tile(const ConvolutionShape& shape) {
  const int side = choose_winograd_tile(shape, WeightUse::Once);
  const bool sums_in_parts = runs_in_panels(shape, 4) && shape.inputs <= kMostParts * kPanelDepth;
  return shape.inputs <= kPanelDepth || sums_in_parts ? side : std::min(side, 2);
}

void pack_winograd_weight(const ConvolutionShape& shape, int tile_side, const Filter<float>& filter,
                          float* packed) {
  const int64_t width = micro_kernels<float>().panel_width;
  const int64_t blocks = divide_up(shape.inputs, kInputsAtOnce);
  parallel_tasks(divide_up(shape.outputs, width) * blocks, [&](int64_t index) {
    const int64_t input = index % blocks * kInputsAtOnce;
    const int64_t output = index / blocks * width;
    const Interval outputs{output, std::min(width, shape.outputs - output)};
    transform_weights(
        shape, tile_side, filter, {input, std::min(kInputsAtOnce, shape.inputs - input)}, outputs,
        {packed + output * shape.inputs + input * outputs.count, shape.inputs * shape.outputs});
  });
}

bool try_winograd(const Convolution<float>& convolution, int tile_side,
                  const Filter<float>& filter) {
  const ConvolutionShape& shape = convolution.shape;
  if (runs_in_panels(shape, tile_side)) return run_panels(convolution, tile_side, filter);
  const Scratch<float> packed(winograd_positions(tile_side) * shape.inputs * shape.outputs);
  pack_winograd_weight(shape, tile_side, filter, packed.data());
  return run_blocks(convolution, tile_side, packed.data(), WeightUse::Once);
}

void convolve_winograd(const Convolution<float>& convolution, int tile_side, const float* packed) {
  if (run_blocks(convolution, tile_side, packed, WeightUse::Repeated)) return;
  const ConvolutionShape& shape = convolution.shape;
  const Scratch<float> taps(9 * shape.inputs * shape.outputs);
  recover_taps(shape, tile_side, packed, taps.data());
  convolve_with_taps(convolution, taps.data());
}

void convolve_with_taps(const Convolution<float>& convolution, const float* taps) {
  const ConvolutionShape& shape = convolution.shape;
  const int64_t matrix_size = shape.inputs * shape.outputs;
  convolve_unpacked<float>(convolution, {.data = taps,
                                         .output_stride = 1,
                                         .input_stride = shape.outputs,
                                         .row_stride = 3 * matrix_size,
                                         .column_stride = matrix_size});
}

}  // namespace rush::cpu
