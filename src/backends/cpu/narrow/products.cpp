#include "backends/cpu/narrow/products.h"

#include <algorithm>
#include <functional>

#include "backends/cpu/extensions.h"
#include "backends/cpu/gemm/blocked_product.h"
#include "backends/cpu/gemm/micro_kernels.h"
#include "backends/cpu/gemm/partition.h"
#include "backends/cpu/narrow/pairs.h"
#include "backends/cpu/scratch.h"
#include "core/os/cache_size.h"

namespace rush::cpu {
namespace {

// Their sums stay in L1, and unpacking a group costs about as much as one of them.
constexpr int64_t kRowsPerPass = 64;
// Unless it `prefers_one_stream`, a core reads several places at once.
constexpr int64_t kMostStreams = 6;
// As deep as the float32 product's blocks.
constexpr int64_t kMostWidenedGroups = 24;
constexpr int64_t kLeastWidenedRows = 128;
// By the instructions' rates, AMX repays turning levels into bfloat16 from some 40 rows on.
constexpr int64_t kLeastRowsForTiles = 64;
constexpr int64_t kValuesPerThread = 1 << 14;

// Calls `body` for even blocks of at most about `limit`.
template <class Body>
void for_each_block(Interval all, int64_t limit, int64_t unit, const Body& body) {
  const int64_t size = even_block(all.count, limit, unit);
  for (int64_t first = all.first; first < all.end(); first += size) {
    body(Interval{first, std::min(size, all.end() - first)});
  }
}

// With few rows the columns are cut into runs, which are read side by side. A row of remainders
// is added to the row before it.
void pass_panels(const NarrowMatrix& weight, Interval columns, PanelProduct pass,
                 bool has_remainder, const Results& results) {
  const int64_t width = weight.format->width;
  const int64_t panels = divide_up(columns.count, width);
  const int64_t streams = prefers_one_stream() ? 1 : kMostStreams;
  const int64_t run = divide_up(panels, std::clamp<int64_t>(kRowsPerPass / pass.rows, 1, streams));
  const int64_t panel_bytes = weight.panel_bytes();
  const Scratch<float> sums(kRowsPerPass * width);
  pass.panel = weight.panel_of(columns.first);
  pass.panel_stride = run * panel_bytes;
  pass.sums = sums.data();
  for (int64_t first = 0; first < run; ++first, pass.panel += panel_bytes) {
    pass.count = divide_up(panels - first, run);
    weight.format->multiply(pass);
    for (int64_t i = 0; i < pass.count; ++i) {
      const int64_t column = columns.first + (first + i * run) * width;
      const int64_t used = std::min(width, columns.end() - column);
      float* const sum = &sums[i * pass.rows * width];
      if (has_remainder) std::transform(sum, sum + width, sum + width, sum, std::plus());
      store_results({sum, has_remainder ? 1 : pass.rows, used, width}, results.from(0, column));
    }
  }
}

void multiply_as_packed(const NarrowProduct& product) {
  const NarrowMatrix& weight = product.weight;
  const PanelFormat& format = *weight.format;
  const int64_t groups = weight.groups();
  // A single row waits for memory, and has time to spare.
  const bool has_remainder = product.rows == 1 && format.prepare_remainder != nullptr;
  const int64_t stride = (has_remainder ? 2 : product.rows) * format.left_group_bytes;
  const Scratch<uint8_t> left(groups * stride);
  const int64_t grain = divide_up(kValuesPerThread, weight.depth);
  parallel_for(0, product.rows, grain, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      format.prepare_left(product.left + row * weight.depth, weight.depth,
                          &left[row * format.left_group_bytes], stride);
    }
  });
  if (has_remainder) format.prepare_remainder(product.left, weight.depth, left.data(), stride);

  const Workload work{.rows = product.rows,
                      .columns = weight.columns,
                      .depth = weight.depth,
                      .row_unit = kRowsPerPass / 2,
                      .column_unit = format.width,
                      .piece_columns = format.width};
  for_each_share(work, [&](const Share& share) {
    for_each_block(share.rows, kRowsPerPass, 1, [&](Interval rows) {
      const PanelProduct pass{.groups = groups,
                              .left = &left[rows.first * format.left_group_bytes],
                              .left_stride = stride,
                              .rows = has_remainder ? 2 : rows.count};
      pass_panels(weight, share.columns, pass, has_remainder, product.results.from(rows.first, 0));
    });
  });
}

// Widens some groups of one float32 panel's columns into `wide`, and multiplies by them. The first
// groups take the bias and the addend, and the last the activation.
void multiply_widened_block(const NarrowProduct& product, Interval rows, Interval groups,
                            Interval columns, const Scratch<float>& wide) {
  const NarrowMatrix& weight = product.weight;
  const PanelFormat& format = *weight.format;
  const int64_t width = micro_kernels<float>().panel_width;
  for (int64_t lane = 0; lane < columns.count; lane += format.width) {
    format.widen(weight.panel_of(columns.first + lane), groups, &wide[lane], width);
  }

  const int64_t first = groups.first * kWeightGroup;
  const int64_t depth = std::min(groups.count * kWeightGroup, weight.depth - first);
  const Results results = product.results.from(rows.first, columns.first);
  Product<float> block;
  block.rows = rows.count;
  block.columns = columns.count;
  block.left = {product.left + rows.first * weight.depth + first, weight.depth};
  block.segments.length = depth;
  block.right = {wide.data(), depth, width};
  block.right_is_packed = true;
  block.out = {results.out, results.stride};
  block.addend = {first == 0 ? results.addend : results.out, results.stride};
  block.finish = results.finish;
  if (first > 0) block.finish.bias = nullptr;
  if (first + depth < weight.depth) block.finish.activation = Activation::None;
  if (columns.end() < weight.columns) {
    block.next_right = reinterpret_cast<const float*>(weight.panel_of(columns.end()) +
                                                      groups.first * format.group_bytes);
  }
  multiply_blocks(block, {.rows = rows.count,
                          .depth = depth,
                          .columns = width,
                          .prefetches_left = columns.first == 0,
                          .prefetches_right = true,
                          .prefetches_out = true});
}

// On the calling thread. A block of the left operand stays in L2 while the panels pass it.
void multiply_widened(const NarrowProduct& product, Interval all_rows, Interval all_columns) {
  const int64_t width = micro_kernels<float>().panel_width;
  const int64_t room = os::l2_cache_bytes() * 6 / 10 / (kWeightGroup * sizeof(float));
  const int64_t most_groups =
      even_block(product.weight.groups(),
                 std::clamp<int64_t>(room / (kLeastWidenedRows + width), 4, kMostWidenedGroups));
  const int64_t most_rows = std::max(kLeastWidenedRows, room / most_groups - width);
  const Scratch<float> wide(most_groups * kWeightGroup * width);
  for_each_block(all_rows, most_rows, kTileRows, [&](Interval rows) {
    for_each_block({0, product.weight.groups()}, most_groups, 1, [&](Interval groups) {
      for (int64_t first = all_columns.first; first < all_columns.end(); first += width) {
        const Interval columns{first, std::min(width, all_columns.end() - first)};
        multiply_widened_block(product, rows, groups, columns, wide);
      }
    });
  });
}

Workload widened_workload(int64_t rows, const NarrowMatrix& weight) {
  return {.rows = rows,
          .columns = weight.columns,
          .depth = weight.depth,
          .row_unit = kTileRows,
          .column_unit = micro_kernels<float>().panel_width};
}

// Writes the window of an output pixel as a row of the left operand.
void gather_window(const NarrowConvolution& convolution, int64_t pixel, float* row) {
  const ConvolutionShape& shape = convolution.shape;
  const ConvolutionAxis& depth = shape.depth;
  const ConvolutionAxis& height = shape.height;
  const ConvolutionAxis& width = shape.width;
  const int64_t line = pixel / width.output;
  const int64_t plane = line / height.output;
  const int64_t image = plane / depth.output;
  const int64_t padded = round_up(shape.inputs, kWeightGroup);
  // Negative in the padding.
  const auto input_of = [](const ConvolutionAxis& axis, int64_t output, int64_t tap) {
    const int64_t place = output * axis.stride + tap * axis.dilation - axis.padding;
    return place < axis.input ? place : -1;
  };
  for (int64_t i = 0; i < depth.taps; ++i) {
    const int64_t z = input_of(depth, plane - image * depth.output, i);
    for (int64_t j = 0; j < height.taps; ++j) {
      const int64_t y = input_of(height, line - plane * height.output, j);
      for (int64_t k = 0; k < width.taps; ++k, row += padded) {
        const int64_t x = input_of(width, pixel - line * width.output, k);
        float* rest = row;
        if (z >= 0 && y >= 0 && x >= 0) {
          const int64_t source = ((image * depth.input + z) * height.input + y) * width.input + x;
          rest = std::copy_n(convolution.input + source * shape.inputs, shape.inputs, row);
        }
        std::fill(rest, row + padded, 0.0f);
      }
    }
  }
}

void convolve_gathered(const NarrowConvolution& convolution) {
  const NarrowMatrix& weight = convolution.weight;
  const int64_t pixels = convolution.shape.batch * convolution.shape.output_pixels();
  for_each_share(widened_workload(pixels, weight), [&](const Share& share) {
    for_each_block(share.rows, kLeastWidenedRows, kTileRows, [&](Interval rows) {
      const Scratch<float> windows(rows.count * weight.depth);
      for (int64_t i = 0; i < rows.count; ++i) {
        gather_window(convolution, rows.first + i, &windows[i * weight.depth]);
      }
      multiply_widened(
          {windows.data(), rows.count, weight, convolution.results.from(rows.first, 0)},
          {0, rows.count}, share.columns);
    });
  });
}

}  // namespace

const PairKernels* pair_kernels_for(const PanelFormat& format, int64_t rows) {
  if (&format == &pair_format()) return pair_kernels();
  if (!format.allows_bfloat16 || rows < kLeastRowsForTiles) return nullptr;
  const PairKernels* const kernels = pair_kernels();
  return kernels != nullptr && kernels->uses_tiles ? kernels : nullptr;
}

void multiply_narrow(const NarrowProduct& product) {
  const NarrowMatrix& weight = product.weight;
  if (const PairKernels* kernels = pair_kernels_for(*weight.format, product.rows)) {
    const ConvolutionShape shape{.inputs = weight.depth,
                                 .outputs = weight.columns,
                                 .width = {.input = product.rows, .output = product.rows}};
    return convolve_in_pairs({shape, product.left, weight, product.results}, *kernels);
  }
  if (product.rows <= weight.format->most_rows) return multiply_as_packed(product);
  for_each_share(widened_workload(product.rows, weight),
                 [&](const Share& share) { multiply_widened(product, share.rows, share.columns); });
}

void convolve_narrow(const NarrowConvolution& convolution) {
  const ConvolutionShape& shape = convolution.shape;
  const int64_t pixels = shape.batch * shape.output_pixels();
  if (shape.is_pointwise()) {
    NarrowMatrix weight = convolution.weight;
    weight.depth = shape.inputs;
    return multiply_narrow({convolution.input, pixels, weight, convolution.results});
  }
  if (const PairKernels* kernels = pair_kernels_for(*convolution.weight.format, pixels)) {
    return convolve_in_pairs(convolution, *kernels);
  }
  convolve_gathered(convolution);
}

}  // namespace rush::cpu
