#pragma once

// Passes that join packed convolutions with their neighbours. They follow `fuse_epilogues`.

#include <rushlight/load_options.h>

#include "graph/graph.h"

namespace rush {

/// Moves explicit zero padding into the convolution after it, even where the two sides differ.
void fold_padding(Graph& graph, const LoadOptions& options);

/// Moves a squeeze-and-excitation gate, or a batch norm and its ReLU, into the 1 x 1 convolution
/// after it.
void fold_rescaling(Graph& graph);

/// Joins a depthwise convolution or max pooling with the convolution that widens its input, and
/// with the 1 x 1 convolution or the mean over the image that follows.
void chain_convolutions(Graph& graph);

}  // namespace rush
