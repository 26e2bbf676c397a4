#pragma once

// Layer norm and RMS norm of contiguous rows. Either all tensors are float64, or none is.

#include "backends/cuda/primitives/row_plan.h"

namespace rush::cuda_backend {

struct RowNorm {
  /// False for an RMS norm, which subtracts no mean and saves no statistics.
  bool is_centred;
  double eps;
  /// May be the result's memory.
  Elements input;
  /// Either may be null.
  Elements weight;
  Elements bias;
  Elements result;
  Elements means;
  Elements inverse_deviations;
};

/// No tensor is float64.
struct RowNormBackward {
  /// A layer norm reads both statistics. An RMS norm writes the inverse deviations, with `eps`.
  bool is_centred;
  double eps;
  Elements grad;
  Elements input;
  /// May be null.
  Elements weight;
  Elements means;
  Elements inverse_deviations;
  /// May be null.
  Elements of_input;
};

void normalize_rows(const RowShape& shape, const RowNorm& call);
void differentiate_rows(const RowShape& shape, const RowNormBackward& call);

}  // namespace rush::cuda_backend
