#pragma once

// The passes that put products on 8-bit integers. Both come after `fuse_epilogues`.

#include <rushlight/load_options.h>

#include "graph/graph.h"

namespace rush {

/// Where an exported model dequantizes both operands of a product or a convolution, multiplies
/// their levels instead. A residual's dequantizing and the result's quantizing move in too. It also
/// packs the constant side of `_int_mm`. This loses no precision.
void multiply_exported_levels(Graph& graph);

/// Under `Precision::Int8`, rounds the weights of packed products and convolutions for each output
/// channel, and their inputs as they come. Layers that would gain nothing stay float32.
void quantize_to_int8(Graph& graph, const LoadOptions& options);

}  // namespace rush
