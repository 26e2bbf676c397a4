#include "core/is_among.h"
#include "graph/passes/precision_passes.h"
#include "graph/rewriter.h"

namespace rush {
namespace {

bool is_convolution(const Node& node) {
  const std::string_view name = node.op->short_name();
  return is_among(name, {"conv1d", "conv2d", "conv3d", "convolution", "_convolution"}) ||
         name.starts_with("conv_transpose");
}

class ProductNarrower {
 public:
  ProductNarrower(Graph& graph, ScalarType half)
      : graph_(graph), half_(half), aliases_(graph), constants_(graph, aliases_) {}

  void run() {
    for (Node& node : graph_.nodes) {
      constants_.add(node);
      if (is_float32_layer(node)) {
        narrow(std::move(node));
      } else {
        nodes_.push_back(std::move(node));
      }
    }
    graph_.nodes = std::move(nodes_);
  }

 private:
  bool is_float32_layer(const Node& node) const {
    if (node.has_bodies() || has_effects(node) || node.outputs.size() != 1) return false;
    const bool multiplies = is_convolution(node) ||
                            is_among(node.op->short_name(), {"linear", "mm", "addmm", "matmul"});
    const ValueId result = node.outputs[0];
    if (!multiplies || result == kNoValue || graph_.values[result].dtype != kFloat) return false;
    bool has_weight = false;
    bool has_input = false;
    for_each_use(node, [&](ValueId value) {
      if (graph_.values[value].number) return;
      const bool is_constant = constants_.contains(value);
      has_weight |= is_constant && graph_.values[value].sizes.size() >= 2;
      has_input |= !is_constant;
    });
    return has_weight && has_input;
  }

  void narrow(Node layer) {
    for_each_use(layer, [&](ValueId& value) {
      if (graph_.values[value].dtype != kFloat || graph_.values[value].number) return;
      const ValueId narrowed = add_half_form(value);
      Node cast = make_cast(value, narrowed);
      // Half-precision convolutions are fastest in this layout.
      if (is_convolution(layer) && graph_.values[value].sizes.size() == 4) {
        cast.input("memory_format") = literal(MemoryFormat::ChannelsLast);
      }
      nodes_.push_back(std::move(cast));
      value = narrowed;
    });
    const ValueId result = layer.outputs[0];
    layer.outputs[0] = add_half_form(result);
    Node widening = make_cast(layer.outputs[0], result);
    nodes_.push_back(std::move(layer));
    nodes_.push_back(std::move(widening));
  }

  ValueId add_half_form(ValueId value) {
    ValueInfo info = graph_.values[value];
    info.dtype = half_;
    info.shares_storage_with = kNoValue;
    return graph_.add_value(std::move(info));
  }

  Node make_cast(ValueId from, ValueId to) const {
    Node cast =
        make_node("aten::_to_copy", {Operand::of_value(from), literal(graph_.values[to].dtype)});
    cast.name = graph_.values[to].name;
    cast.outputs = {to};
    return cast;
  }

  Graph& graph_;
  const ScalarType half_;
  const Aliases aliases_;
  Constants constants_;
  std::vector<Node> nodes_;
};

}  // namespace

void narrow_products(Graph& graph, const LoadOptions& options) {
  const ScalarType half = half_dtype_of(options.precision);
  if (half == ScalarType::Undefined || holds_narrow_weights(options.device.type())) return;
  ProductNarrower(graph, half).run();
}

}  // namespace rush
