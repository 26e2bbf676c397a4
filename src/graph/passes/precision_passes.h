#pragma once

// The passes that choose how weights are held. docs/precision.md says what they may change.

#include <rushlight/load_options.h>

#include "graph/graph.h"

namespace rush {

/// Computes in float32 what a float16 or bfloat16 model computed in its own type, so that every
/// other pass applies to it. Inputs, outputs and all that is written keep their dtypes.
void widen_halves(Graph& graph, const LoadOptions& options);

/// Holds packed weights in the format that the precision asks for. With none, linear layers that
/// `widen_halves` widened go back to the type of their weights.
void narrow_weights(Graph& graph, const LoadOptions& options);

}  // namespace rush
