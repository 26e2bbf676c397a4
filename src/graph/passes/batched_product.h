#pragma once

#include "graph/passes/pattern_rewriter.h"

namespace rush {

/// `matmul(left, right)`, however it was written. Permuting an operand by its order makes it the
/// factor, and permuting the product by `result_order` makes it the node's result.
struct BatchedProduct {
  OperandPair operands;
  std::array<DimVector, 2> orders;
  DimVector result_order;
};

/// The ways to read a call of `matmul`, `bmm`, `mm` or `einsum` as a product of matrices.
std::vector<BatchedProduct> as_batched_products(const PatternRewriter& rewriter, const Node* node);

}  // namespace rush
