#include <rushlight/ops/grid_sampler_2d.h>
#include <rushlight/ops/grid_sampler_3d.h>
#include <rushlight/ops/linspace.h>
#include <rushlight/ops/stack.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/shape.h"
#include "internal_ops/_sample_grid.h"

namespace rush::composite {
namespace {

// The centres of `count` pixels, where -1 and 1 are the outer ones' centres or else their edges.
Tensor pixel_centres(int64_t count, bool align_corners, const Tensor& like) {
  if (count <= 1) return like.new_zeros({count});
  const Tensor aligned = linspace(-1, 1, count, like.options());
  return align_corners ? aligned : aligned * (count - 1) / count;
}

}  // namespace

Tensor grid_sampler(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                    int64_t padding_mode, bool align_corners) {
  const auto sample = input.dim() == 5 ? grid_sampler_3d : grid_sampler_2d;
  return sample(input, grid, interpolation_mode, padding_mode, align_corners);
}

Tensor _grid_gradient(const Tensor& values, const Tensor& input, const Tensor& grid,
                      int64_t interpolation, int64_t padding, int64_t units, IntArrayRef by) {
  if (isReducedFloatingType(grid.dtype())) {
    return composite::_grid_gradient(values.to(kFloat), input.to(kFloat), grid.to(kFloat),
                                     interpolation, padding, units, by)
        .to(grid.dtype());
  }
  std::vector<Tensor> coordinates;
  for (int64_t coordinate = 0; coordinate < grid.size(-1); ++coordinate) {
    DimVector further(by);
    further.push_back(coordinate);
    coordinates.push_back(
        (values * _sample_grid(input, grid, interpolation, padding, units, further)).sum(1));
  }
  return stack(coordinates, -1);
}

Tensor affine_grid_generator(const Tensor& theta, IntArrayRef size, bool align_corners) {
  check(size.size() == 4 || size.size() == 5,
        "size must be [batch, channels, height, width], or have a depth too, but is {}", size);
  const IntArrayRef extents = size.slice(2);
  const auto rank = static_cast<int64_t>(extents.size());
  const DimVector matrices{size[0], rank, rank + 1};
  check(matrices == theta.sizes(), "theta must have sizes {}, but has {}", matrices, theta.sizes());
  DimVector sizes = extents;
  sizes.push_back(rank + 1);
  const Tensor points = theta.new_ones(sizes);
  for (int64_t axis = 0; axis < rank; ++axis) {
    // A point's coordinates start with the one along the width.
    points.select(-1, rank - 1 - axis)
        .movedim(axis, -1)
        .copy_(pixel_centres(extents[axis], align_corners, theta));
  }
  sizes.back() = rank;
  sizes.insert(sizes.begin(), size[0]);
  return points.flatten(0, -2).expand({size[0], -1, -1}).bmm(theta.mT()).view(sizes);
}

}  // namespace rush::composite
