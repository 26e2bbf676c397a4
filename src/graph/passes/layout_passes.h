#pragma once

// Passes that let images stay channels-last, and in the place where they were computed.

#include "graph/graph.h"

namespace rush {

/// Turns a batch norm with constant statistics into a multiply-add, which takes any layout and
/// fuses with the pointwise steps around it.
void expand_batch_norm(Graph& graph);

/// Keeps what goes into a convolution from being made contiguous on its way there. Run it after
/// `relax_layouts`, which restores the strides wherever they can be seen.
void keep_channels_last(Graph& graph);

}  // namespace rush
