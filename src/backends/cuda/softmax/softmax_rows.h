#pragma once

#include "backends/cuda/device/offset_map.h"
#include "backends/cuda/primitives/row_plan.h"

namespace rush::cuda_backend {

enum class SoftmaxKind {
  Plain,
  Log,
  /// Gives zeros for a row of -inf.
  Safe,
};

/// Bytes that exclude a score where they are not zero. They may be broadcast in any way.
struct ScoreMask {
  /// Null for none.
  Elements flags;
  /// From a row's index to its first flag.
  OffsetMap<1> starts;
  int64_t stride = 1;
  /// Whether every row's flags are consecutive, and start at a multiple of a quad.
  bool may_pack = true;
};

/// The scores and the result are both float64, or else any of the narrower dtypes. They may be the
/// same memory.
struct Softmax {
  SoftmaxKind kind;
  Elements scores;
  Elements result;
  ScoreMask mask;
};

/// None of them is float64. An excluded score has a gradient of zero.
struct SoftmaxBackward {
  SoftmaxKind kind;
  Elements grad;
  Elements output;
  Elements result;
  ScoreMask mask;
};

void run_softmax(const RowShape& shape, const Softmax& call);
void run_softmax_backward(const RowShape& shape, const SoftmaxBackward& call);

}  // namespace rush::cuda_backend
