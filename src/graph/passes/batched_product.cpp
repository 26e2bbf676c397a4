#include "graph/passes/batched_product.h"

#include <algorithm>

namespace rush {
namespace {

// The subscripts of the two operands and of the result.
using Subscripts = std::array<std::string, 3>;

// All three have `rank` letters, of which an ellipsis stands for those that are missing.
std::optional<Subscripts> parse_equation(std::string equation, size_t rank) {
  std::erase(equation, ' ');
  const size_t comma = equation.find(',');
  const size_t arrow = equation.find("->");
  if (arrow == std::string::npos || comma > arrow) return std::nullopt;
  Subscripts all{equation.substr(0, comma), equation.substr(comma + 1, arrow - comma - 1),
                 equation.substr(arrow + 2)};
  for (std::string& letters : all) {
    const size_t dots = letters.find("...");
    if (dots != std::string::npos && letters.size() - 3 <= rank) {
      // Numbered from the end, as they broadcast, with characters that no equation holds.
      std::string numbered;
      for (size_t i = rank - (letters.size() - 3); i > 0; --i) numbered += static_cast<char>(-i);
      letters.replace(dots, 3, numbered);
    }
    if (letters.size() != rank) return std::nullopt;
  }
  return all;
}

// The only letter that `a` has and `b` lacks.
std::optional<char> only_in(const std::string& a, const std::string& b) {
  std::string own = a;
  std::erase_if(own, [&](char letter) { return b.find(letter) != std::string::npos; });
  return own.size() == 1 ? std::optional(own[0]) : std::nullopt;
}

// Where each of `wanted` is in `letters`. Empty unless that is a permutation.
DimVector places_of(const std::string& wanted, const std::string& letters) {
  DimVector places;
  for (const char letter : wanted) places.push_back(static_cast<int64_t>(letters.find(letter)));
  const DimVector all = identity_order(letters.size());
  return std::is_permutation(places.begin(), places.end(), all.begin(), all.end()) ? places
                                                                                   : DimVector();
}

std::vector<BatchedProduct> products_of_einsum(const PatternRewriter& rewriter, const Node& node) {
  const std::vector<Operand>& operands = node.input("tensors").items;
  const size_t rank = rewriter.rank_of(result_of(node));
  if (operands.size() != 2 || rank < 2 || rank > 8) return {};
  if (rewriter.rank_of(operands[0]) != rank || rewriter.rank_of(operands[1]) != rank) return {};
  const auto subscripts =
      parse_equation(std::string(node.input("equation").literal.to_string()), rank);
  std::vector<BatchedProduct> products;
  for (size_t first = 0; subscripts && first < 2; ++first) {
    const std::string& left = (*subscripts)[first];
    const std::string& right = (*subscripts)[1 - first];
    const std::string& result = (*subscripts)[2];
    const std::optional<char> row = only_in(left, right);
    const std::optional<char> column = only_in(right, left);
    const std::optional<char> depth = only_in(left, result);
    if (!row || !column || !depth) continue;
    // The batch may be in the order of the result or in that of the left factor.
    for (std::string batch : {result, left}) {
      std::erase_if(batch, [&](char c) { return c == *row || c == *column || c == *depth; });
      const BatchedProduct product{
          {operands[first], operands[1 - first]},
          {places_of(batch + *row + *depth, left), places_of(batch + *depth + *column, right)},
          places_of(result, batch + *row + *column)};
      if (product.orders[0].empty() || product.orders[1].empty() || product.result_order.empty()) {
        continue;
      }
      // Unlike a matrix product, `einsum` broadcasts along the depth too.
      if (rewriter.shape_of(product.operands[0])[product.orders[0][rank - 1]] ==
          rewriter.shape_of(product.operands[1])[product.orders[1][rank - 2]]) {
        products.push_back(product);
      }
    }
  }
  return products;
}

}  // namespace

std::vector<BatchedProduct> as_batched_products(const PatternRewriter& rewriter, const Node* node) {
  if (calls(node, {"aten::einsum"})) return products_of_einsum(rewriter, *node);
  if (!calls(node, {"aten::matmul", "aten::bmm", "aten::mm", "aten::linalg_matmul"})) return {};
  const size_t left = rewriter.rank_of(node->inputs[0]);
  const size_t right = rewriter.rank_of(node->inputs[1]);
  if (node->inputs.size() != 2 || left < 2 || right < 2) return {};
  return {{{node->inputs[0], node->inputs[1]},
           {identity_order(left), identity_order(right)},
           identity_order(std::max(left, right))}};
}

}  // namespace rush
