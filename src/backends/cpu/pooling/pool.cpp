#include "backends/cpu/pooling/pool.h"

#include <algorithm>

#include <rushlight/parallel.h>

#include "backends/cpu/staged.h"

namespace rush::cpu {
namespace {

// Turns the places of maxima among pooled planes into places in the volume.
void trace_indices(const PoolProblem& stacks, const int64_t* in_planes, int64_t plane_pixels) {
  const int64_t row_size = stacks.output_row_size();
  parallel_for(0, stacks.output_rows(), grain_for(row_size), [&](int64_t first, int64_t end) {
    for (int64_t row = first; row < end; ++row) {
      const int64_t volume = row / stacks.vertical.places;
      int64_t* const indices = stacks.indices + row * row_size;
      for (int64_t i = 0; i < row_size; ++i) {
        const int64_t plane = indices[i] / stacks.horizontal.extent;
        // A dilated window that misses the input starts past its last plane.
        const int64_t known = std::min(plane, stacks.vertical.extent - 1);
        indices[i] = plane * plane_pixels +
                     in_planes[(volume * stacks.vertical.extent + known) * row_size + i];
      }
    }
  });
}

}  // namespace

void pool_images(const PoolProblem& problem) {
  const auto pool_rows =
      problem.dtype == kLong || problem.indices != nullptr ? pool_elements : pool_vectors;
  const int64_t rows_read = problem.vertical.spans[problem.vertical.places / 2].count;
  parallel_for(0, problem.output_rows(), grain_for(rows_read * problem.input_row_size()),
               [&](int64_t first, int64_t end) { pool_rows(problem, first, end); });
}

// Each plane is pooled, and then the stack of them, as an image with a row for each plane.
void pool_volumes(const PoolProblem& problem, const PoolAxis& depth) {
  const int64_t pixels = problem.vertical.places * problem.horizontal.places;
  const PoolAxis across(pixels, pixels);
  // Averages are divided once, at the end, as a quotient of integers must be.
  PoolSpan* pixel = across.spans.data();
  for (const PoolSpan& rows : problem.vertical.spans) {
    for (const PoolSpan& columns : problem.horizontal.spans)
      (pixel++)->divisor = rows.divisor * columns.divisor;
  }
  for (PoolSpan& span : problem.vertical.spans) span.divisor = 1;
  for (PoolSpan& span : problem.horizontal.spans) span.divisor = 1;

  PoolProblem planes = problem;
  planes.images *= depth.extent;
  const int64_t count = checked_numel({planes.images, pixels, problem.channels});
  const Scratch<std::byte> values(
      checked_numel({count, static_cast<int64_t>(elementSize(problem.dtype))}));
  const Scratch<int64_t> indices(problem.indices != nullptr ? count : 0);
  planes.output = values.data();
  if (problem.indices != nullptr) planes.indices = indices.data();
  pool_images(planes);

  const PoolProblem stacks{.pooling = problem.pooling,
                           .dtype = problem.dtype,
                           .images = problem.images,
                           .channels = problem.channels,
                           .vertical = depth,
                           .horizontal = across,
                           .input = values.data(),
                           .output = problem.output,
                           .indices = problem.indices,
                           .lowest_integer = problem.lowest_integer};
  pool_images(stacks);
  if (problem.indices != nullptr)
    trace_indices(stacks, indices.data(), problem.vertical.extent * problem.horizontal.extent);
}

}  // namespace rush::cpu
