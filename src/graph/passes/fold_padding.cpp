#include <algorithm>

#include "graph/passes/chain_node.h"
#include "graph/passes/convolution_passes.h"
#include "kernels/_convolution_chain.h"

namespace rush {
namespace {

// Added to a convolution's own padding, this much cannot overflow.
constexpr int64_t kMostPadding = 1 << 16;

// For each spatial dimension.
struct Padding {
  DimVector before;
  DimVector after;
};

bool pads_with_zeros(const Node& node) {
  if (node.is("aten::constant_pad_nd")) return literal_number(node.input("value")) == 0;
  return node.is("aten::pad") && node.input("mode").literal.to_string() == "constant" &&
         (node.input("value").is_none() || literal_number(node.input("value")) == 0);
}

std::optional<Padding> padding_of(const Node& pad, size_t rank) {
  const IValue& value = pad.input("pad").literal;
  if (value.kind() != IValue::Kind::IntList) return std::nullopt;
  const IntArrayRef amounts = value.to_int_list();
  Padding padding{DimVector(rank, 0), DimVector(rank, 0)};
  for (size_t i = 0; i < amounts.size(); ++i) {
    if (amounts[i] == 0) continue;
    if (amounts[i] < 0 || amounts[i] > kMostPadding || i / 2 >= rank) return std::nullopt;
    (i % 2 == 0 ? padding.before : padding.after)[rank - 1 - i / 2] = amounts[i];
  }
  return padding;
}

// A convolution refuses an empty image, which its padding could have filled.
bool has_pixels(const ValueInfo* info) {
  return info != nullptr && info->has_example() &&
         std::count(info->example_sizes.begin(), info->example_sizes.end(), 0) == 0;
}

bool fold_into(Rewriter& rewriter, Node& node, bool has_chains) {
  if (!node.is("rush::_packed_convolution") || literal_number(node.input("transposed")) != 0)
    return false;
  const Node* pad = rewriter.producer(node.input("input"));
  if (pad == nullptr || !pads_with_zeros(*pad) || rewriter.is_stale(*pad)) return false;
  DimVector own = node.input("padding").literal.to_int_list();
  const std::optional<Padding> extra = padding_of(*pad, own.size());
  if (!extra || !has_pixels(rewriter.tensor_info(pad->inputs[0]))) return false;

  if (IntArrayRef(extra->before) == IntArrayRef(extra->after)) {
    for (size_t axis = 0; axis < own.size(); ++axis) own[axis] += extra->before[axis];
    node.input("padding") = literal(IntArrayRef(own));
    node.input("input") = pad->inputs[0];
    return false;
  }
  // Only a chain can pad the two sides differently.
  if (!has_chains) return false;
  std::optional<ChainNode> chain = ChainNode::of(rewriter, node);
  if (!chain) return false;
  chain->input = pad->inputs[0];
  for (size_t axis = 0; axis < 2; ++axis) {
    chain->layers[0].padding_before[axis] += extra->before[axis];
    chain->layers[0].padding_after[axis] += extra->after[axis];
  }
  rewriter.emit_replacement(chain->to_node());
  return true;
}

}  // namespace

void fold_padding(Graph& graph, const LoadOptions& options) {
  if (any_user_kernel({"aten::constant_pad_nd"})) return;
  const bool has_chains = kernels::_convolution_chain.find(options.device.type()) != nullptr;
  Rewriter rewriter(graph);
  rewriter.run([&](Node& node) { return fold_into(rewriter, node, has_chains); });
  add_unused_means(graph);
}

}  // namespace rush
