#pragma once

// The passes that choose how weights are held. docs/precision.md says what they may change.

#include <rushlight/load_options.h>

#include "graph/graph.h"

namespace rush {

/// Whether the device has kernels that widen narrow weights as they read them. One that has none
/// multiplies in the half types themselves.
bool holds_narrow_weights(DeviceType device);

/// Undefined unless the precision is one of the half types.
inline ScalarType half_dtype_of(Precision precision) {
  if (precision == Precision::Float16) return kHalf;
  return precision == Precision::BFloat16 ? kBFloat16 : ScalarType::Undefined;
}

/// Computes in float32 what a float16 or bfloat16 model computed in its own type, so that every
/// other pass applies to it. Inputs, outputs and all that is written keep their dtypes.
void widen_halves(Graph& graph, const LoadOptions& options);

/// Holds packed weights in the format that the precision asks for. With none, linear layers that
/// `widen_halves` widened go back to the type of their weights.
void narrow_weights(Graph& graph, const LoadOptions& options);

/// Where the device holds no narrow weights, runs each product and convolution with a constant
/// weight in the half type that the precision asks for. All else stays in float32.
void narrow_products(Graph& graph, const LoadOptions& options);

}  // namespace rush
