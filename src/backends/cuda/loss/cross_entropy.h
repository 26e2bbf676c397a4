#pragma once

#include "backends/cuda/primitives/row_plan.h"

namespace rush::cuda_backend {

/// Contiguous rows of scores, in float32 or float64 like the other numbers.
struct CrossEntropy {
  RowShape shape;
  Elements scores;
  const int64_t* labels;
  /// Of the classes. May be null.
  Elements weights;
  int64_t ignore_index;
  double smoothing;
  bool is_mean;
  /// The loss, or its gradient, has a number for each row and not just one.
  bool is_per_row;
  /// The forward pass writes these two, and the backward pass reads them: the sum of the targets'
  /// weights, and for each row its largest score and its softmax's sum.
  void* total_weight;
  void* statistics;
};

void find_cross_entropy(const CrossEntropy& call, void* loss);
void differentiate_cross_entropy(const CrossEntropy& call, const void* grad, void* result);

}  // namespace rush::cuda_backend
