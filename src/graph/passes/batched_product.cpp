#include "graph/passes/batched_product.h"

#include <algorithm>

#include "graph/passes/einsum_subscripts.h"

namespace rush {
namespace {

std::vector<BatchedProduct> products_of(const PatternRewriter& rewriter, const Einsum& einsum) {
  std::vector<BatchedProduct> products;
  for (size_t first = 0; first < 2; ++first) {
    const OperandPair operands{einsum.operands[first], einsum.operands[1 - first]};
    const std::string& left = einsum.letters[first];
    const std::string& right = einsum.letters[1 - first];
    const std::string row = letters_not_in(left, right);
    const std::string column = letters_not_in(right, left);
    const std::string depth = letters_not_in(left, einsum.result);
    if (row.size() != 1 || column.size() != 1 || depth.size() != 1) continue;
    // The batch may be in the order of the result or in that of the left factor.
    for (const std::string& letters : {einsum.result, left}) {
      const std::string batch = letters_not_in(letters, row + column + depth);
      const auto of_left = order_from(left, batch + row + depth);
      const auto of_right = order_from(right, batch + depth + column);
      const auto of_result = order_from(batch + row + column, einsum.result);
      // Unlike a matrix product, `einsum` broadcasts along the depth too.
      if (of_left && of_right && of_result &&
          rewriter.shape_of(operands[0])[left.find(depth)] ==
              rewriter.shape_of(operands[1])[right.find(depth)]) {
        products.push_back({operands, {*of_left, *of_right}, *of_result});
      }
    }
  }
  return products;
}

}  // namespace

std::vector<BatchedProduct> as_batched_products(const PatternRewriter& rewriter, const Node* node) {
  if (const auto einsum = as_einsum(rewriter, node)) return products_of(rewriter, *einsum);
  if (!calls(node, {"aten::matmul", "aten::bmm", "aten::mm", "aten::linalg_matmul"})) return {};
  const size_t left = rewriter.rank_of(node->inputs[0]);
  const size_t right = rewriter.rank_of(node->inputs[1]);
  if (node->inputs.size() != 2 || left < 2 || right < 2) return {};
  return {{{node->inputs[0], node->inputs[1]},
           {identity_order(left), identity_order(right)},
           identity_order(std::max(left, right))}};
}

}  // namespace rush
