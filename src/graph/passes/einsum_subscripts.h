#pragma once

#include "graph/passes/pattern_rewriter.h"

namespace rush {

/// An `einsum` of two operands, with one letter for each dimension and none of them twice.
struct Einsum {
  OperandPair operands;
  std::array<std::string, 2> letters;
  std::string result;
};

/// Empty for any other node, or if the equation leaves its result implicit.
std::optional<Einsum> as_einsum(const PatternRewriter& rewriter, const Node* node);

/// Those of `letters` that are in `others`, or that are not.
std::string letters_in(std::string letters, std::string_view others);
std::string letters_not_in(std::string letters, std::string_view others);

/// The permutation that turns `letters` into `wanted`, if there is one.
std::optional<DimVector> order_from(std::string_view letters, std::string_view wanted);

}  // namespace rush
