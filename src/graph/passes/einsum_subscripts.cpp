#include "graph/passes/einsum_subscripts.h"

#include <algorithm>

namespace rush {
namespace {

// Replaces an ellipsis with characters that no equation holds, numbered from the end as its
// dimensions broadcast. False unless that leaves `rank` different letters.
bool spell_out(std::string& letters, size_t rank) {
  const size_t dots = letters.find("...");
  if (dots != std::string::npos && letters.size() - 3 <= rank) {
    std::string numbered;
    for (size_t i = rank - (letters.size() - 3); i > 0; --i) numbered += static_cast<char>(128 + i);
    letters.replace(dots, 3, numbered);
  }
  return letters.size() == rank && order_from(letters, letters);
}

}  // namespace

std::optional<Einsum> as_einsum(const PatternRewriter& rewriter, const Node* node) {
  if (!calls(node, {"aten::einsum"}) || node->input("tensors").items.size() != 2) return {};
  const std::vector<Operand>& operands = node->input("tensors").items;
  std::string equation(node->input("equation").literal.to_string());
  std::erase(equation, ' ');
  const size_t comma = equation.find(',');
  const size_t arrow = equation.find("->");
  if (arrow == std::string::npos || comma > arrow) return std::nullopt;
  Einsum einsum{{operands[0], operands[1]},
                {equation.substr(0, comma), equation.substr(comma + 1, arrow - comma - 1)},
                equation.substr(arrow + 2)};
  const bool fits = spell_out(einsum.letters[0], rewriter.rank_of(operands[0])) &&
                    spell_out(einsum.letters[1], rewriter.rank_of(operands[1])) &&
                    spell_out(einsum.result, rewriter.rank_of(result_of(*node)));
  return fits ? std::optional(einsum) : std::nullopt;
}

std::string letters_in(std::string letters, std::string_view others) {
  std::erase_if(letters, [&](char letter) { return others.find(letter) == std::string::npos; });
  return letters;
}

std::string letters_not_in(std::string letters, std::string_view others) {
  std::erase_if(letters, [&](char letter) { return others.find(letter) != std::string::npos; });
  return letters;
}

std::optional<DimVector> order_from(std::string_view letters, std::string_view wanted) {
  DimVector order;
  for (const char letter : wanted) order.push_back(static_cast<int64_t>(letters.find(letter)));
  const DimVector all = identity_order(letters.size());
  const bool fits = std::is_permutation(order.begin(), order.end(), all.begin(), all.end());
  return fits ? std::optional(order) : std::nullopt;
}

}  // namespace rush
