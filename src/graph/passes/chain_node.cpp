#include "graph/passes/chain_node.h"

namespace rush {
namespace {

std::optional<ChainLayer::Pair> pair_of(const Operand& operand) {
  if (operand.literal.kind() != IValue::Kind::IntList) return std::nullopt;
  const IntArrayRef list = operand.literal.to_int_list();
  if (list.empty() || list.size() > 2) return std::nullopt;
  return ChainLayer::Pair{list.front(), list.back()};
}

std::optional<ChainNode> from_convolution(const Node& node) {
  const IntArrayRef weight = node.input("weight_size").literal.to_int_list();
  if (weight.size() != 4 || literal_number(node.input("transposed")) != 0) return std::nullopt;
  const ChainLayer::Pair padding = pair_of(node.input("padding")).value();
  const ChainLayer layer{.weight_size = {weight[0], weight[1], weight[2], weight[3]},
                         .stride = pair_of(node.input("stride")).value(),
                         .dilation = pair_of(node.input("dilation")).value(),
                         .padding_before = padding,
                         .padding_after = padding,
                         .groups = node.input("groups").literal.to_int(),
                         .activation = node.input("activation").literal.to_int(),
                         .alpha = node.input("alpha").literal.to_double(),
                         .beta = node.input("beta").literal.to_double()};
  return ChainNode{node.input("input"),
                   node.input("residual"),
                   {layer},
                   {node.input("packed")},
                   {node.input("bias")}};
}

// Only the usual window of 3 x 3 with a stride of 2 has a fast kernel.
std::optional<ChainNode> from_pooling(const Rewriter& rewriter, const Node& node) {
  using Pair = ChainLayer::Pair;
  const ValueInfo* info = rewriter.tensor_info(node.inputs[0]);
  if (info == nullptr || info->dtype != kFloat || info->sizes.size() != 4) return std::nullopt;
  const std::optional<int64_t> channels = info->sizes[1].constant();
  const std::optional<Pair> padding = pair_of(node.input("padding"));
  const std::optional<double> rounds_up = literal_number(node.input("ceil_mode"));
  const bool is_usual = pair_of(node.input("kernel_size")) == Pair{3, 3} &&
                        pair_of(node.input("stride")) == Pair{2, 2} &&
                        pair_of(node.input("dilation")) == Pair{1, 1};
  const bool stays_near = padding == Pair{0, 0} || (padding == Pair{1, 1} && rounds_up == 0);
  if (!is_usual || !channels || !rounds_up || !stays_near) return std::nullopt;
  const ChainLayer layer{.weight_size = {*channels, 1, 3, 3},
                         .stride = {2, 2},
                         .padding_before = *padding,
                         .padding_after = *rounds_up != 0 ? Pair{1, 1} : *padding,
                         .groups = *channels};
  return ChainNode{node.inputs[0], {}, {layer}, {Operand()}, {Operand()}};
}

}  // namespace

std::optional<ChainNode> ChainNode::of(const Rewriter& rewriter, const Node& node) {
  if (node.is("rush::_packed_convolution")) return from_convolution(node);
  if (node.is("aten::max_pool2d")) return from_pooling(rewriter, node);
  if (!node.is(kConvolutionChain) || literal_number(node.input("wants_means")) != 0)
    return std::nullopt;
  const ChainLayers layers(node.input("layers").literal.to_int_list(),
                           node.input("parameters").literal.to_double_list());
  return ChainNode{node.input("input"),
                   node.input("residual"),
                   {layers.begin(), layers.end()},
                   node.input("packed").items,
                   node.input("biases").items};
}

void ChainNode::append(const ChainNode& next) {
  residual = next.residual;
  layers.insert(layers.end(), next.layers.begin(), next.layers.end());
  packed.insert(packed.end(), next.packed.begin(), next.packed.end());
  biases.insert(biases.end(), next.biases.begin(), next.biases.end());
}

Node ChainNode::to_node() const {
  const EncodedLayers encoded = encode_layers(layers);
  return make_node(kConvolutionChain,
                   {input, Operand::of_list(packed), Operand::of_list(biases), residual,
                    literal(IntArrayRef(encoded.numbers)),
                    literal(ArrayRef<double>(encoded.parameters)), literal(false)});
}

void add_unused_means(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (node.is(kConvolutionChain)) node.outputs.resize(2, kNoValue);
  }
}

}  // namespace rush
