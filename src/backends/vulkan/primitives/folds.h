#pragma once

// Reductions and scans. Of complex numbers, only sums.

#include "backends/vulkan/primitives/term.h"
#include "core/dim_set.h"

namespace rush::vulkan_backend {

#include "backends/vulkan/shaders/shared/folds.h"

struct Reduction {
  int fold = kSum;
  /// Of a real sum.
  double divisor = 1;
  /// Whether it folds the elements' squared distances from `centre`, which may be absent.
  bool squares = false;
  View centre;
  /// For the indices of the extremes, along one dimension.
  View positions;
};

/// `totals`, and the views in `reduction`, may have or lack the reduced dimensions. It computes in
/// the wider arithmetic of `input` and `totals`.
void reduce(const View& input, DimSet dims, const View& totals, const Reduction& reduction = {});

/// Along one dimension, which stays. The result is in new memory, and is not rounded.
View reduced(const View& input, int64_t dim, const Reduction& reduction = {});

/// Along the last dimension. Of equal extremes, the latest gives its position.
void scan(int fold, const View& lines, const View& totals, const View& positions = {});

/// Along the last dimension, in new memory.
View running_sums(const View& lines);

}  // namespace rush::vulkan_backend
