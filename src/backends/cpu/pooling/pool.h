#pragma once

#include <cstdint>
#include <optional>

#include <rushlight/scalar_type.h>

#include "backends/cpu/scratch.h"
#include "ops/pooling/pool_spans.h"
#include "ops/pooling/sliding_window.h"

namespace rush::cpu {

using PoolSpan = WindowSpan<int64_t>;

/// How the last `rank` dimensions of an input are pooled to those of an output.
struct PoolGeometry {
  IntArrayRef input_sizes;
  IntArrayRef output_sizes;
  int64_t rank;
  std::optional<PoolingWindow> windows;  ///< None for adaptive pooling.
  bool count_padding = false;
  std::optional<int64_t> divisor_override;
};

/// Which elements along one dimension each output pools.
struct PoolAxis {
  /// `dim` counts from the end: -1 is the width.
  PoolAxis(const PoolGeometry& geometry, int64_t dim);
  /// Adaptive pooling: the places divide the extent as evenly as they can.
  PoolAxis(int64_t extent, int64_t places);

  int64_t extent;
  int64_t places;
  int64_t step = 1;  ///< Between the elements of a span.
  Scratch<PoolSpan> spans;
  std::optional<SlidingWindow> window;  ///< If the spans are those of a sliding window.
};

enum class Pooling { Maximum, Average };

/// Dense elements of sizes [images, height, width, channels], pooled over height and width. A
/// contiguous tensor has an image for each channel, and one channel.
struct PoolProblem {
  Pooling pooling;
  ScalarType dtype;  ///< float32, float64 or int64.
  int64_t images;
  int64_t channels;
  const PoolAxis& vertical;
  const PoolAxis& horizontal;
  const void* input;
  void* output;
  int64_t* indices;  ///< Where in its image each maximum is. May be null.
  /// What a maximum of no elements gives, for integers.
  int64_t lowest_integer;
  /// From one pixel to the next. Only `pool_vectors` takes gaps, and only with several channels.
  int64_t input_pitch = channels;
  int64_t output_pitch = channels;

  int64_t output_rows() const { return images * vertical.places; }
  int64_t input_row_size() const { return horizontal.extent * input_pitch; }
  int64_t output_row_size() const { return horizontal.places * output_pitch; }
  /// Where the rows under an output row start in the input.
  int64_t input_offset(int64_t output_row) const {
    const int64_t image = output_row / vertical.places;
    return (image * vertical.extent + rows_under(output_row).first) * input_row_size();
  }
  const PoolSpan& rows_under(int64_t output_row) const {
    return vertical.spans[output_row % vertical.places];
  }
};

// Each of these fills the output rows from `first` to `end`.

/// For floating-point elements and no indices.
void pool_vectors(const PoolProblem& problem, int64_t first, int64_t end);
/// For the rest.
void pool_elements(const PoolProblem& problem, int64_t first, int64_t end);

/// All output rows, on the pool's threads.
void pool_images(const PoolProblem& problem);
/// The same, where each of the problem's images is a volume of `depth.extent` planes. It uses up
/// the divisors of the problem's axes.
void pool_volumes(const PoolProblem& problem, const PoolAxis& depth);

}  // namespace rush::cpu
