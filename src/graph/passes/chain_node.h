#pragma once

#include <optional>
#include <vector>

#include "graph/rewriter.h"
#include "ops/convolution/chain_layer.h"

namespace rush {

inline constexpr std::string_view kConvolutionChain = "rush::_convolution_chain";

/// The arguments of `rush::_convolution_chain`, in a form that a pass can edit.
struct ChainNode {
  Operand input;
  Operand residual;
  std::vector<ChainLayer> layers;
  std::vector<Operand> packed;
  std::vector<Operand> biases;

  /// For a chain without means, or for a packed convolution or max pooling that could be one.
  static std::optional<ChainNode> of(const Rewriter& rewriter, const Node& node);

  /// `next` must read this one's result.
  void append(const ChainNode& next);
  Node to_node() const;
};

/// A rewriter gives each new node one result. This adds the means, unused, to chains that lack
/// them.
void add_unused_means(Graph& graph);

}  // namespace rush
