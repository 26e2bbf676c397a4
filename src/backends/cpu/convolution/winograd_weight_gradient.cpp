// The weight's gradient in Winograd's domain: at each position, a product whose depth runs over
// the tiles. The transposes of the output's and the weight's transforms lead there and back.

#include <algorithm>
#include <atomic>

#include "backends/cpu/convolution/weight_sums.h"
#include "backends/cpu/convolution/winograd_tiles.h"
#include "backends/cpu/gemm/blocked_product.h"
#include "backends/cpu/gemm/packing.h"
#include "core/os/cache_size.h"

namespace rush::cpu {
namespace {

constexpr int64_t kBlockOutputs = kMaxPanelBytes / sizeof(float);
// Every slab transforms all the sums back, and this many tiles hide that.
constexpr int64_t kLeastSlabTiles = 32;
constexpr int64_t kMostSlabTiles = 64;
// The way back magnifies a sum's rounding, which grows with its terms, so longer ones go in parts.
constexpr int64_t kMostTilesInSum = 40;
constexpr int64_t kValuesPerThread = 1 << 15;

class WinogradSlab {
 public:
  WinogradSlab(const WeightGradient<float>& problem, const WinogradTiles& all, Interval tiles)
      : all_(all),
        count_(tiles.count),
        input_slot_(odd_lines(count_ * kLineFloats)),
        gradient_slot_(odd_lines(count_ * std::min(kBlockOutputs, problem.shape.outputs))),
        input_(divide_up(problem.shape.inputs, kLineFloats) * all.positions() * input_slot_),
        gradient_(divide_up(problem.shape.outputs, kBlockOutputs) * all.positions() *
                  gradient_slot_),
        steps_(count_) {
    for (int64_t tile = 0; tile < count_; ++tile) steps_[tile] = tile * kLineFloats;
    const int64_t outputs = problem.shape.outputs;
    const int64_t grain =
        divide_up(kValuesPerThread, all.positions() * (problem.shape.inputs + outputs));
    parallel_for(0, count_, grain, [&](int64_t first, int64_t end) {
      const Interval some{tiles.first + first, end - first};
      all.read_input(problem.input, some, {input_rows().at(first), kLineFloats});
      for (int64_t output = 0; output < outputs; output += kBlockOutputs) {
        const int64_t width = std::min(kBlockOutputs, outputs - output);
        all.read_gradient(problem.gradient, some, {output, width},
                          {{gradient_of(output) + first * width, gradient_slot_}, width});
      }
    });
  }

  /// Returns whether every sum was finite.
  bool add_to(const WeightBlock<float>& block) const {
    const int64_t width = block.width;
    const int64_t slot = odd_lines(block.inputs.count * width);
    const Scratch<float> sums(all_.positions() * slot);
    const Scratch<int64_t> rows(block.inputs.count);
    for (int64_t i = 0; i < block.inputs.count; ++i)
      rows[i] = input_rows().first.at(0, block.inputs.first + i) - input_.data();
    Product<float> product;
    product.rows = block.inputs.count;
    product.columns = width;
    const int64_t run = divide_up(count_, divide_up(count_, kMostTilesInSum));
    const float* const gradient = gradient_of(block.outputs.first);
    for (int64_t position = 0; position < all_.positions(); ++position) {
      product.left = {&input_[position * input_slot_], 0, rows.data()};
      product.out = {&sums[position * slot], width};
      product.addend = {};
      for (int64_t first = 0; first < count_; first += run) {
        const int64_t tiles = std::min(run, count_ - first);
        product.segments = {1, tiles, &steps_[first]};
        product.right = {gradient + position * gradient_slot_ + first * width, tiles, width, width};
        multiply_scattered(product, input_slot_);
        product.addend = {&sums[position * slot], width};
      }
    }
    bool is_finite = true;
    for (int64_t i = 0; i < block.inputs.count; ++i) {
      is_finite &= all_.transforms().taps({&sums[i * width], slot}, width,
                                          {block.sums + i * 9 * width, width}, block.adds);
    }
    return is_finite;
  }

 private:
  // Each line of channels has its positions and tiles together, so that a block reads one stream.
  TileRows input_rows() const {
    return {{input_.data(), input_slot_, all_.positions() * input_slot_}, kLineFloats};
  }
  float* gradient_of(int64_t output) const {
    return &gradient_[output / kBlockOutputs * all_.positions() * gradient_slot_];
  }

  const WinogradTiles& all_;
  const int64_t count_;
  const int64_t input_slot_;
  const int64_t gradient_slot_;
  const Scratch<float> input_;
  const Scratch<float> gradient_;
  const Scratch<int64_t> steps_;
};

}  // namespace

bool try_winograd(const WeightGradient<float>& problem, int tile_side) {
  const ConvolutionShape& shape = problem.shape;
  const WinogradTiles tiles(shape, tile_side);
  const int64_t tile_bytes = tiles.positions() * (shape.inputs + shape.outputs) * sizeof(float);
  const int64_t fitting = os::l2_cache_bytes() * 6 / 10 / tile_bytes;
  const int64_t size = tiles.block_size(fitting >= kLeastSlabTiles ? fitting : kMostSlabTiles);
  const WeightSums<float> sums(problem, {.slabs = divide_up(tiles.count(), size),
                                         .inputs = (get_num_threads() > 4 ? 1 : 2) * kLineFloats,
                                         .outputs = kBlockOutputs,
                                         .keeps_outputs = true});
  std::atomic<bool> is_finite = true;
  sums.run([&](int64_t index, WeightSums<float>::ForEachBlock for_each_block) {
    const int64_t first = index * size;
    const WinogradSlab slab(problem, tiles, {first, std::min(size, tiles.count() - first)});
    for_each_block([&](const WeightBlock<float>& block) {
      if (!slab.add_to(block)) is_finite = false;
    });
  });
  return is_finite;
}

}  // namespace rush::cpu
