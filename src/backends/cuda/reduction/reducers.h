#pragma once

// The reductions of one tensor, whose dtype is an ordinary one. Results are contiguous, with an
// element of any ordinary dtype for each line. One that is null is not written.

#include "backends/cuda/reduction/sweep.h"

namespace rush::cuda_backend {

enum class FoldKind {
  Sum,
  Product,
  /// For floating-point elements.
  EuclideanNorm,
  /// The exclusive or of integers.
  Parity,
};

/// The input and the result may also both be complex128.
struct Fold {
  FoldKind kind;
  Elements input;
  Elements result;
  /// Of a sum that is not of integers.
  double divisor = 1;
};

/// A NaN beats every number, and the first of equal elements wins.
struct Extremes {
  bool largest;
  Elements input;
  Elements values;
  /// Positions, which are indices if one dimension is reduced.
  int64_t* indices = nullptr;
};

/// Of floating-point elements.
struct Spread {
  Elements input;
  Elements variances;
  Elements means;
  /// Of the sum of squared deviations.
  double divisor;
  bool takes_root = false;
};

void fold_lines(const LineLayout& layout, const Fold& call);
void find_extremes(const LineLayout& layout, const Extremes& call);
void measure_spread(const LineLayout& layout, const Spread& call);

}  // namespace rush::cuda_backend
