#include <algorithm>

#include "backends/cuda/device/block.cuh"
#include "backends/cuda/device/divisor.h"
#include "backends/cuda/device/items.cuh"
#include "backends/cuda/device/memory.cuh"
#include "backends/cuda/int8/levels.h"
#include "backends/cuda/runtime/faults.cuh"
#include "backends/cuda/runtime/launch.h"
#include "backends/cuda/runtime/scratch.h"
#include "ops/matmul/int8_levels.h"

namespace rush::cuda_backend {
namespace {

using int8_levels::kRotationSize;
using int8_levels::Range;

// A thread writes this many levels at once.
constexpr int kQuad = 4;
using Quad = Pack<int8_t, kQuad>;

// A `Range` that shared memory can hold.
struct Bounds {
  float low;
  float high;
};

__device__ Bounds join(Bounds a, Bounds b) {
  const Range range = Range{a.low, a.high}.joined({b.low, b.high});
  return {range.low, range.high};
}

__device__ Bounds join_in_block(Bounds own) {
  return block_reduce(own, [](Bounds a, Bounds b) { return join(a, b); });
}

// The whole block calls it, and covers the values from `first` on that are `step` apart.
__device__ Bounds bounds_of(const float* values, int64_t count, int64_t first, int64_t step) {
  Bounds own{0, 0};
  bool is_finite = true;
  for (int64_t i = first; i < count; i += step) {
    const float value = values[i];
    own = {fminf(own.low, value), fmaxf(own.high, value)};
    is_finite &= fabsf(value) <= FLT_MAX;
  }
  return join_in_block(is_finite ? own : Bounds{NAN, NAN});
}

__device__ SignedLevels levels_that_span(Bounds bounds) {
  const int8_levels::Levels levels = int8_levels::levels_for({bounds.low, bounds.high});
  return {levels.scale, levels.inverse,
          static_cast<float>(levels.zero_point - signed_shift(kFloat))};
}

__device__ SignedLevels given_levels(const LevelSource& source, int64_t row) {
  return {source.scales.at(row, 1), 0,
          source.zero_points.at(row, 0) - static_cast<float>(signed_shift(source.dtype))};
}

// A NaN becomes some level: its scale is NaN too.
__device__ int8_t to_level(float value) {
  return static_cast<int8_t>(fminf(fmaxf(value, INT8_MIN), INT8_MAX));
}

__device__ int8_t level_at(const LevelSource& source, int64_t index, const SignedLevels& levels) {
  if (source.dtype == kChar) return static_cast<const int8_t*>(source.data)[index];
  if (source.dtype == kByte)
    return static_cast<int8_t>(static_cast<const uint8_t*>(source.data)[index] -
                               signed_shift(kByte));
  const float value = static_cast<const float*>(source.data)[index];
  return to_level(rintf(value * levels.inverse) + levels.zero_point);
}

// Elements `first` and on of the row of `count` at `start`, and zeros past its end.
__device__ Quad quad_at(const LevelSource& source, int64_t start, int64_t first, int64_t count,
                        const SignedLevels& levels) {
  Quad quad;
#pragma unroll
  for (int i = 0; i < kQuad; ++i)
    quad[i] = first + i < count ? level_at(source, start + first + i, levels) : int8_t{0};
  return quad;
}

__device__ const float* floats_at(const LevelSource& source, int64_t index) {
  return static_cast<const float*>(source.data) + index;
}

// A block takes a row.
__global__ void pack_rows(LevelSource source, PackedWeight weight) {
  for (int64_t row = blockIdx.x; row < weight.rows; row += gridDim.x) {
    int8_t* const out = weight.levels + row * weight.pitch;
    if (row >= weight.outputs) {
      const bool sums_input = row == weight.outputs && weight.form == WeightForm::WithZeroPoints;
      for (int64_t k = threadIdx.x; k < weight.pitch; k += blockDim.x)
        out[k] = sums_input && k < weight.depth ? 1 : 0;
      continue;
    }
    const int64_t start = row * weight.depth;
    SignedLevels levels = given_levels(source, row);
    if (source.dtype == kFloat) {
      const Bounds bounds =
          bounds_of(floats_at(source, start), weight.depth, threadIdx.x, blockDim.x);
      const float least_step = fmaxf(-bounds.low, bounds.high) / INT8_MAX;
      const float step = least_step < FLT_MIN ? FLT_MIN : least_step;
      levels = {levels.scale * step, 1 / step, 0};
    }
    const int zero_point = static_cast<int>(levels.zero_point);
    int sum = 0;
    for (int64_t k = threadIdx.x; k < weight.pitch; k += blockDim.x) {
      const int8_t level = k < weight.depth ? level_at(source, start + k, levels) : int8_t{0};
      out[k] = level;
      sum += level;
    }
    sum = block_sum(sum);
    if (threadIdx.x != 0) continue;
    weight.scales[row] = levels.scale;
    weight.zero_points[row] = zero_point;
    weight.sums[row] = sum - zero_point * static_cast<int>(weight.depth);
  }
}

// A block takes a row.
__global__ void convert_rows(LevelSource source, int64_t rows, int64_t depth, int8_t* out,
                             SignedLevels* of_rows) {
  const int64_t pitch = in_level_units(depth);
  for (int64_t row = blockIdx.x; row < rows; row += gridDim.x) {
    const int64_t start = row * depth;
    const SignedLevels levels =
        source.dtype == kFloat
            ? levels_that_span(bounds_of(floats_at(source, start), depth, threadIdx.x, blockDim.x))
            : given_levels(source, row);
    if (threadIdx.x == 0) of_rows[row] = levels;
    for (int64_t k = threadIdx.x * kQuad; k < pitch; k += blockDim.x * kQuad)
      store_raw_pack(out + row * pitch + k, quad_at(source, start, k, depth, levels));
  }
}

// A block takes one of the `parts` of an image.
__global__ void bound_parts(const float* values, int64_t images, int64_t size, int64_t parts,
                            Bounds* out) {
  for (int64_t task = blockIdx.x; task < images * parts; task += gridDim.x) {
    const Bounds bounds = bounds_of(values + task / parts * size, size,
                                    task % parts * blockDim.x + threadIdx.x, parts * blockDim.x);
    if (threadIdx.x == 0) out[task] = bounds;
  }
}

// A block takes an image, and has a thread for each part.
__global__ void choose_levels(LevelSource source, int64_t images, int64_t parts,
                              const Bounds* bounds, SignedLevels* of_images, FaultSink no_level) {
  for (int64_t image = blockIdx.x; image < images; image += gridDim.x) {
    SignedLevels levels = given_levels(source, 0);
    if (source.dtype == kFloat) {
      levels = levels_that_span(
          join_in_block(threadIdx.x < parts ? bounds[image * parts + threadIdx.x] : Bounds{0, 0}));
    } else if (to_level(levels.zero_point) != levels.zero_point) {
      report_fault(no_level);
    }
    if (threadIdx.x == 0) of_images[image] = levels;
  }
}

struct PaddedImages {
  ConvolutionShape shape;
  Divisor<int64_t> quads_per_pixel;
  Divisor<int64_t> sides[ConvolutionShape::kAxes];
  int64_t quads;
};

__global__ void convert_images(LevelSource source, PaddedImages padded,
                               const SignedLevels* of_images, int8_t* out) {
  const ConvolutionShape& shape = padded.shape;
  for (const int64_t index : ThreadItems(padded.quads)) {
    const auto in_pixel = padded.quads_per_pixel.divide(index);
    int64_t image = in_pixel.quotient;
    int64_t pixel = 0;
    int64_t pixels = 1;
    bool is_inside = true;
#pragma unroll
    for (int i = ConvolutionShape::kAxes - 1; i >= 0; --i) {
      const auto on_axis = padded.sides[i].divide(image);
      const int64_t place = on_axis.remainder - shape.axes[i].padding;
      is_inside &= place >= 0 && place < shape.axes[i].input;
      pixel += place * pixels;
      pixels *= shape.axes[i].input;
      image = on_axis.quotient;
    }
    const SignedLevels levels = of_images[image];
    const int8_t zero = to_level(levels.zero_point);
    const Quad quad = is_inside ? quad_at(source, (image * pixels + pixel) * shape.inputs,
                                          in_pixel.remainder * kQuad, shape.inputs, levels)
                                : Quad{{zero, zero, zero, zero}};
    store_raw_pack(out + index * kQuad, quad);
  }
}

// A warp takes a block of a row, with two of its elements in each lane.
__global__ void rotate_blocks(const float* values, int64_t rows, int64_t depth, float* out) {
  static_assert(kRotationSize == 2 * kWarpSize);
  constexpr float kInverseRootOfSize = 0.125F;
  const int64_t blocks = (depth + kRotationSize - 1) / kRotationSize;
  for (const int64_t task : ThreadItems(rows * blocks, kWarpSize)) {
    const int64_t first = task % blocks * kRotationSize;
    const int64_t start = task / blocks * depth;
    if (first + kRotationSize > depth) {
      for (int64_t k = first + lane_index(); k < depth; k += kWarpSize)
        out[start + k] = values[start + k];
      continue;
    }
    const int64_t own = start + first + lane_index();
    const float low = values[own] * kInverseRootOfSize;
    const float high = values[own + kWarpSize] * kInverseRootOfSize;
    float pair[2] = {low + high, low - high};
    for (int distance = 1; distance < kWarpSize; distance *= 2) {
      for (float& x : pair)
        x = shuffle_xor(x, distance) + ((lane_index() & distance) != 0 ? -x : x);
    }
    out[own] = pair[0];
    out[own + kWarpSize] = pair[1];
  }
}

// Whole warps, with about two quads for each thread.
int threads_for_row(int64_t depth) {
  const int64_t warps = depth / (2 * kQuad * kWarpSize);
  return static_cast<int>(std::clamp<int64_t>(warps * kWarpSize, kWarpSize, kBlockThreads));
}

}  // namespace

void write_weight(const LevelSource& source, const PackedWeight& weight) {
  launch(pack_rows, block_stride_geometry(weight.rows, threads_for_row(weight.depth)), source,
         weight);
}

void write_rows(const LevelSource& source, int64_t rows, int64_t depth, int8_t* levels,
                SignedLevels* of_rows) {
  launch(convert_rows, block_stride_geometry(rows, threads_for_row(depth)), source, rows, depth,
         levels, of_rows);
}

void write_images(const LevelSource& source, const ConvolutionShape& shape, int8_t* levels,
                  SignedLevels* of_images) {
  constexpr int64_t kValuesPerPart = 4096;
  const int64_t quads_per_pixel = in_level_units(shape.inputs) / kQuad;
  PaddedImages padded{shape, Divisor<int64_t>(quads_per_pixel), {}, shape.batch * quads_per_pixel};
  int64_t size = shape.inputs;
  for (int i = 0; i < ConvolutionShape::kAxes; ++i) {
    padded.sides[i] = Divisor<int64_t>(shape.axes[i].input + 2 * shape.axes[i].padding);
    padded.quads *= padded.sides[i].value();
    size *= shape.axes[i].input;
  }

  const int64_t parts =
      source.dtype == kFloat ? std::clamp<int64_t>(size / kValuesPerPart, 1, kBlockThreads) : 0;
  const Scratch bounds(shape.batch * parts * sizeof(Bounds));
  launch(bound_parts, block_stride_geometry(shape.batch * parts),
         static_cast<const float*>(source.data), shape.batch, size, parts, bounds.as<Bounds>());
  launch(choose_levels, block_stride_geometry(shape.batch), source, shape.batch, parts,
         bounds.as<Bounds>(), of_images,
         fault_sink(FaultKind::ValueError, "the input's zero point is not one of its levels"));
  launch(convert_images, grid_stride_geometry(padded.quads), source, padded, of_images, levels);
}

void rotate_rows(const float* values, int64_t rows, int64_t depth, float* out) {
  const int64_t blocks = rows * ((depth + kRotationSize - 1) / kRotationSize);
  launch(rotate_blocks, grid_stride_geometry(blocks * kWarpSize), values, rows, depth, out);
}

}  // namespace rush::cuda_backend
