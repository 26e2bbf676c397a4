#include <algorithm>

#include "graph/passes/chain_node.h"
#include "graph/passes/convolution_passes.h"

namespace rush {
namespace {

// Whether a window keeps its channels apart, or nearly, and so does little for each that it reads.
bool slides(const ChainLayer& layer) {
  constexpr int64_t kWidestGroup = 8;
  const int64_t inputs = layer.weight_size[1];
  return layer.groups > 1 && inputs <= kWidestGroup &&
         layer.weight_size[0] == layer.groups * inputs && layer.dilation == ChainLayer::Pair{1, 1};
}

// The kernel reads its input once for each block of outputs, or its weights once for each band.
bool suits_the_front(const ChainLayer& layer) {
  constexpr int64_t kShortSum = 160;
  const auto [outputs, inputs, height, width] = layer.weight_size;
  return layer.groups == 1 &&
         (inputs * height * width <= kShortSum || (layer.is_pointwise() && 2 * inputs <= outputs));
}

bool may_follow(const ChainNode& chain, const ChainLayer& next) {
  if (!chain.residual.is_none()) return false;
  if (slides(chain.layers.back())) return next.is_pointwise();
  return chain.layers.size() == 1 && suits_the_front(chain.layers[0]) && slides(next);
}

bool extend_chain(Rewriter& rewriter, const Node& node) {
  const std::optional<ChainNode> next = ChainNode::of(rewriter, node);
  const Node* source = next && next->layers.size() == 1 ? rewriter.producer(next->input) : nullptr;
  if (source == nullptr ||
      rewriter.fusable_producer(next->input, source->op->full_name()) == nullptr)
    return false;
  std::optional<ChainNode> chain = ChainNode::of(rewriter, *source);
  if (!chain || !may_follow(*chain, next->layers[0])) return false;
  // On its own, pooling has kernels for every layout.
  if (chain->packed[0].is_none()) return false;
  chain->append(*next);
  rewriter.emit_replacement(chain->to_node());
  return true;
}

bool is_list(const Operand& operand, IntArrayRef values) {
  return operand.literal.kind() == IValue::Kind::IntList && operand.literal.to_int_list() == values;
}

// If the node averages images over their height and width: whether it keeps those dimensions.
std::optional<bool> as_spatial_mean(const Node& node) {
  if (node.is("aten::adaptive_avg_pool2d") || node.is("aten::_adaptive_avg_pool2d")) {
    const bool is_global = is_list(node.inputs[1], {1, 1}) || is_list(node.inputs[1], {1});
    return is_global ? std::optional(true) : std::nullopt;
  }
  if (!node.is("aten::mean.dim") || !node.input("dtype").is_none()) return std::nullopt;
  const IValue& dims = node.input("dim").literal;
  const std::optional<double> keeps = literal_number(node.input("keepdim"));
  if (!keeps || dims.kind() != IValue::Kind::IntList) return std::nullopt;
  const IntArrayRef list = dims.to_int_list();
  const auto has = [&](int64_t dim) {
    return std::any_of(list.begin(), list.end(),
                       [&](int64_t given) { return given == dim || given == dim - 4; });
  };
  return list.size() == 2 && has(2) && has(3) ? std::optional(*keeps != 0) : std::nullopt;
}

// It changes a node that came earlier, which a rewriter's sweep cannot.
void take_means(Graph& graph) {
  if (any_user_kernel({"aten::mean.dim", "aten::_adaptive_avg_pool2d"})) return;
  const Rewriter facts(graph);
  std::vector<Node*> producers(graph.values.size());
  for (Node& node : graph.nodes) {
    if (node.has_bodies() || node.outputs.empty() || node.outputs[0] == kNoValue) continue;
    producers[node.outputs[0]] = &node;
    const std::optional<bool> keeps_dimensions = as_spatial_mean(node);
    if (!keeps_dimensions || !node.inputs[0].is_value() || facts.aliases().touches_written(node))
      continue;
    Node* const source = producers[node.inputs[0].value];
    const std::optional<ChainNode> chain =
        source != nullptr ? ChainNode::of(facts, *source) : std::nullopt;
    if (!chain || chain->packed[0].is_none() || !slides(chain->layers.back())) continue;

    const ValueId means = graph.add_value({.name = node.name});
    Node whole = chain->to_node();
    whole.input("wants_means") = literal(true);
    whole.outputs = {source->outputs[0], means};
    whole.name = source->name;
    *source = std::move(whole);
    const Node view = *keeps_dimensions ? make_node("aten::alias", {Operand::of_value(means)})
                                        : make_node("aten::flatten.using_ints",
                                                    {Operand::of_value(means), literal(1)});
    node.op = view.op;
    node.inputs = view.inputs;
  }
}

}  // namespace

void chain_convolutions(Graph& graph) {
  Rewriter rewriter(graph);
  rewriter.run([&](Node& node) { return extend_chain(rewriter, node); });
  add_unused_means(graph);
  take_means(graph);
}

}  // namespace rush
