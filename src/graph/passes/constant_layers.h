#pragma once

#include "graph/passes/pattern_rewriter.h"

namespace rush {

/// A varying input times a constant matrix, plus a constant vector or None.
struct LinearLayer {
  Operand input;
  Operand weight;
  Operand bias;
  /// Whether the weight is (in, out), and not as `linear` has it.
  bool is_transposed = false;
  int64_t outputs = 0;
};

/// For `linear`, `matmul`, `mm` and `addmm`. Layers with a dequantized weight do not count: their
/// neighbours must stay as they are, for the integer kernels.
std::optional<LinearLayer> as_linear_layer(const PatternRewriter& rewriter, const Node* node);

/// The layer's weight as (out, in).
Operand weight_rows(PatternRewriter& rewriter, const LinearLayer& layer);

/// Adds the layer as a call of `linear`.
Operand add_linear(PatternRewriter& rewriter, const LinearLayer& layer);

/// Whether a weight is constant, not dequantized, and has one user, so that a changed copy of it
/// takes its place in memory.
bool is_own_weight(const PatternRewriter& rewriter, const Operand& weight);

}  // namespace rush
