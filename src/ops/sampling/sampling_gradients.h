#pragma once

#include <rushlight/tensor.h>

namespace rush::gradients {

/// The linear map from an input to its samples at the points of a grid.
class GridSampling {
 public:
  /// From the arguments of `_sample_grid`.
  GridSampling(Tensor grid, int64_t interpolation, int64_t padding, int64_t units, IntArrayRef by);
  /// From those of `grid_sampler`.
  GridSampling(Tensor grid, int64_t interpolation, int64_t padding, bool align_corners);

  Tensor sample(const Tensor& input) const;
  /// The transpose of `sample`.
  Tensor spread(const Tensor& values, IntArrayRef input_sizes) const;
  /// The gradient of the sum of `values * sample(input)`.
  Tensor grid_gradient(const Tensor& values, const Tensor& input) const;

 private:
  Tensor grid_;
  int64_t interpolation_;
  int64_t padding_;
  int64_t units_;
  DimVector by_;
};

}  // namespace rush::gradients
