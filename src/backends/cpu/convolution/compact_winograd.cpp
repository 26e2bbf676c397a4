// The packed weights are slabs, by vector of outputs and then along the inputs.

#include "backends/cpu/convolution/compact_winograd.h"

#include <algorithm>
#include <atomic>

#include "backends/cpu/capability.h"
#include "backends/cpu/convolution/compact_winograd_kernel.h"
#include "backends/cpu/convolution/direct.h"
#include "backends/cpu/convolution/winograd.h"
#include "backends/cpu/convolution/winograd_tiles.h"
#include "backends/cpu/gemm/micro_kernels.h"
#include "backends/cpu/gemm/partition.h"
#include "backends/cpu/pieces.h"
#include "backends/cpu/scratch.h"

namespace rush::cpu {
namespace {

constexpr int kSide = 4;
// A task's vectors of outputs take turns at the same values.
constexpr int64_t kMostTaskVectors = 4;

int64_t lanes() { return micro_kernels<float>().lanes; }

int64_t slab_offset(const ConvolutionShape& shape, int64_t output, int64_t input) {
  return 9 * (output * shape.inputs + input * lanes());
}

// Returns whether every sum was finite.
bool run_group(const Convolution<float>& convolution, const WinogradTiles& all, const float* packed,
               Interval tiles) {
  const ConvolutionShape& shape = convolution.shape;
  const Scratch<float> values(shape.inputs / kLineFloats * kGroupFloats);
  if (tiles.count < kGroupTiles) std::fill(values.begin(), values.end(), 0.0f);
  const TileRows rows{{values.data(), kGroupTiles * kLineFloats, kGroupFloats}, kLineFloats};
  all.read_input(convolution.input, tiles, rows);

  const int64_t vectors = shape.outputs / lanes();
  const int64_t threads = in_parallel_region() ? 1 : get_num_threads();
  const int64_t tasks = std::min(round_up(divide_up(vectors, kMostTaskVectors), threads), vectors);
  std::atomic<bool> is_finite = true;
  parallel_tasks(tasks, [&](int64_t task) {
    const Interval outputs = share_of(shape.outputs, tasks, task, lanes());
    // An odd number of lines from tile to tile keeps the sums from pushing the slab out of L1.
    const int64_t pitch = odd_lines(outputs.count);
    const int64_t slot = odd_lines(kGroupTiles * pitch);
    const Scratch<float> sums(all.positions() * slot);
    for (int64_t input = 0; input < shape.inputs; input += kSlabInputs) {
      for (int64_t output = outputs.first; output < outputs.end(); output += lanes()) {
        int64_t next = slab_offset(shape, output + lanes(), input);
        if (output + lanes() == outputs.end() && input + kSlabInputs < shape.inputs) {
          next = slab_offset(shape, outputs.first, input + kSlabInputs);
        } else if (output + lanes() == outputs.end()) {
          next = slab_offset(shape, outputs.end(), 0);
        }
        multiply_compact_slab({.weights = packed + slab_offset(shape, output, input),
                               .next_weights = packed + next,
                               .values = rows.first.at(0, input),
                               .sums = {&sums[output - outputs.first], slot},
                               .tile_stride = pitch,
                               .adds = input > 0});
      }
    }
    if (!all.write_output(convolution, tiles, outputs, {{sums.data(), slot}, pitch}))
      is_finite = false;
  });
  return is_finite;
}

// Writes each of the nine taps as an inputs x outputs matrix.
void unpack_taps(const ConvolutionShape& shape, const float* packed, float* taps) {
  for (int64_t output = 0; output < shape.outputs; output += lanes()) {
    for (int64_t first = 0; first < shape.inputs; first += kSlabInputs) {
      for (int64_t row = 0; row < 9 * kSlabInputs; ++row, packed += lanes()) {
        const int64_t tap = row / kSlabInputs;
        const int64_t input = first + row % kSlabInputs;
        std::copy_n(packed, lanes(), taps + (tap * shape.inputs + input) * shape.outputs + output);
      }
    }
  }
}

}  // namespace

bool suits_compact_winograd(const ConvolutionShape& shape) {
  return suits_winograd(shape) && shape.inputs % kSlabInputs == 0;
}

bool prefers_compact_winograd(const ConvolutionShape& shape) {
  // The kernel needs 32 registers, and multiply-adds that broadcast from memory.
  const bool has_registers = capability() >= Capability::Avx512;
  // With fewer weights, or pixels, the other methods wait too little for memory.
  constexpr int64_t kLeastPairs = 128 * 256;
  constexpr int64_t kLeastPixels = 20;
  if (!has_registers || !suits_compact_winograd(shape)) return false;
  return shape.inputs * shape.outputs >= kLeastPairs &&
         shape.batch * shape.output_pixels() >= kLeastPixels &&
         WinogradTiles(shape, kSide).count() <= kGroupTiles;
}

void pack_compact_winograd_weight(const ConvolutionShape& shape, const Filter<float>& filter,
                                  float* packed) {
  ConvolutionShape slab = shape;
  slab.inputs = kSlabInputs;
  slab.outputs = lanes();
  parallel_tasks(shape.outputs / lanes(), [&](int64_t vector) {
    const int64_t output = vector * lanes();
    for (int64_t input = 0; input < shape.inputs; input += kSlabInputs) {
      Filter<float> part = filter;
      part.data += input * filter.input_stride + output * filter.output_stride;
      if (filter.scale != nullptr) part.scale += output;
      pack_direct_weight(slab, part, packed + slab_offset(shape, output, input));
    }
  });
}

void convolve_compact_winograd(const Convolution<float>& convolution, const float* packed) {
  const ConvolutionShape& shape = convolution.shape;
  const WinogradTiles tiles(shape, kSide);
  std::atomic<bool> is_finite = true;
  for_each_piece(divide_up(tiles.count(), kGroupTiles), [&](int64_t group) {
    const int64_t first = group * kGroupTiles;
    if (!run_group(convolution, tiles, packed,
                   {first, std::min(kGroupTiles, tiles.count() - first)}))
      is_finite = false;
  });
  if (is_finite) return;
  const Scratch<float> taps(9 * shape.inputs * shape.outputs);
  unpack_taps(shape, packed, taps.data());
  convolve_with_taps(convolution, taps.data());
}

}  // namespace rush::cpu
