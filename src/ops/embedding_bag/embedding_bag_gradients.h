#pragma once

#include <rushlight/tensor.h>

#include "ops/embedding_bag/bag_mode.h"

namespace rush::gradients {

/// Which rows are in which bag.
struct BagContents {
  Tensor indices;
  Tensor offsets;
  int64_t padding_row;
};

/// How they were combined.
struct BagCombination {
  BagMode mode;
  bool scale_grad_by_freq;
  Tensor factors;  ///< One for each index, or undefined.
  Tensor bag_sizes;
  Tensor winners;  ///< For `Max`, the row that each element came from.
};

Tensor bagged_weight_gradient(const Tensor& grad, int64_t rows, const BagContents& contents,
                              const BagCombination& combination);
Tensor bag_factors_gradient(const Tensor& grad, const Tensor& weight, const BagContents& contents);

}  // namespace rush::gradients
