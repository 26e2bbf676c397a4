#include <algorithm>
#include <unordered_set>

#include "core/is_among.h"
#include "graph/passes/passes.h"
#include "graph/passes/precision_passes.h"
#include "graph/rewriter.h"

namespace rush {
namespace {

bool is_half(ScalarType dtype) { return dtype == kHalf || dtype == kBFloat16; }

bool is_half(const Graph& graph, ValueId value) {
  return value != kNoValue && is_half(graph.values[value].dtype);
}

// Autocast alone makes no half model: its weights are float32.
bool is_half_model(const Graph& graph) {
  const auto is_half_matrix = [&](ValueId weight) {
    return is_half(graph, weight) && graph.values[weight].sizes.size() >= 2;
  };
  const auto is_half_layer = [&](const Node& node) {
    const std::string_view name = node.op->short_name();
    return (is_among(name, {"linear", "mm", "addmm", "matmul", "_convolution"}) ||
            name.starts_with("conv")) &&
           !node.outputs.empty() && is_half(graph, node.outputs[0]);
  };
  return std::any_of(graph.weights.begin(), graph.weights.end(), is_half_matrix) &&
         std::any_of(graph.nodes.begin(), graph.nodes.end(), is_half_layer);
}

// A device that multiplies in the half types takes a model that is in the right one as it is.
bool stays_as_exported(const Graph& graph, const LoadOptions& options) {
  const bool keeps_halves = !holds_narrow_weights(options.device.type());
  if (options.precision == Precision::AsExported) return keeps_halves || !is_half_model(graph);
  const auto is_other_half = [&](const ValueInfo& info) {
    return is_half(info.dtype) && info.dtype != half_dtype_of(options.precision);
  };
  return keeps_halves && std::none_of(graph.values.begin(), graph.values.end(), is_other_half);
}

// Their results depend on the dtype by more than its rounding, or they have kernels for it alone.
bool needs_its_dtype(const Node& node) {
  const std::string_view name = node.op->short_name();
  const Schema& schema = node.op->schema();
  if (schema.find_argument("half_to_float")) {
    return literal_number(node.input("half_to_float")) != 0;
  }
  return !schema.name.starts_with("aten::") || name.starts_with("_weight_int") ||
         name.starts_with("_scaled_mm") ||
         is_among(name, {"nan_to_num", "nextafter", "frexp", "hash_tensor", "_grouped_mm"});
}

// Each half value has its exported form, a float32 one, or both. A form is made on first use.
class Widener {
 public:
  explicit Widener(Graph& graph)
      : graph_(graph),
        aliases_(graph),
        wide_(graph.values.size(), kNoValue),
        states_(graph.values.size(), State::Exported) {
    for (const Node& node : graph.nodes) {
      if (node.is("aten::linear")) linear_weights_.insert(node.input("weight").value);
    }
  }

  void run() {
    const auto restore = [&](ValueId value) { define_exported(value); };
    for (Node& node : graph_.nodes) {
      if (may_widen(node) && gains(node)) {
        widen(node);
      } else {
        for_each_use(node, restore);
      }
      nodes_.push_back(std::move(node));
    }
    for (Operand& output : graph_.outputs) for_each_use(output, restore);
    graph_.nodes = std::move(nodes_);
  }

 private:
  enum class State : uint8_t { Exported, OnlyWide, Restored };

  bool may_widen(const Node& node) const {
    if (node.has_bodies() || has_effects(node) || aliases_.touches_written(node)) return false;
    bool is_pinned = needs_its_dtype(node);
    const auto note = [&](ValueId value) {
      is_pinned |= value != kNoValue &&
                   (aliases_.is_observed(value) || isComplexType(graph_.values[value].dtype));
    };
    for_each_use(node, note);
    std::for_each(node.outputs.begin(), node.outputs.end(), note);
    return !is_pinned;
  }

  // What only picks from a half tensor does so before the cast, which then has less to convert. A
  // table that a linear layer shares is read from that layer's packed weight.
  bool gains(const Node& node) const {
    const auto is_computed_wide = [&](const Operand& operand) {
      bool found = false;
      for_each_use(operand, [&](ValueId value) { found |= states_[value] != State::Exported; });
      return found;
    };
    if (std::any_of(node.inputs.begin(), node.inputs.end(), is_computed_wide)) return true;
    const auto is_half_result = [&](ValueId value) { return is_half(graph_, value); };
    if (std::none_of(node.outputs.begin(), node.outputs.end(), is_half_result)) return false;
    if (node.inputs.empty() || !is_half(graph_, node.inputs[0].value)) return true;
    if (node.is("aten::embedding")) return linear_weights_.contains(node.inputs[0].value);
    return aliased_operand(node, 0) == nullptr &&
           !is_among(node.op->short_name(), {"index", "index_select", "gather"});
  }

  void widen(Node& node) {
    for_each_use(node, [&](ValueId& value) {
      if (!is_half(graph_, value)) return;
      if (wide_[value] == kNoValue) {
        append(make_node("rush::_widen", {Operand::of_value(value)}), add_wide_form(value));
      }
      value = wide_[value];
    });
    for (Operand& operand : node.inputs) {
      const bool is_dtype = operand.literal.kind() == IValue::Kind::Dtype;
      if (is_dtype && is_half(operand.literal.to_dtype())) operand.literal = kFloat;
    }
    for (ValueId& output : node.outputs) {
      if (!is_half(graph_, output)) continue;
      states_[output] = State::OnlyWide;
      output = add_wide_form(output);
    }
  }

  ValueId add_wide_form(ValueId value) {
    ValueInfo info = graph_.values[value];
    info.dtype = kFloat;
    info.shares_storage_with = kNoValue;
    wide_[value] = graph_.add_value(std::move(info));
    return wide_[value];
  }

  void define_exported(ValueId value) {
    if (states_[value] != State::OnlyWide) return;
    states_[value] = State::Restored;
    const ScalarType dtype = graph_.values[value].dtype;
    append(make_node("aten::_to_copy", {Operand::of_value(wide_[value]), literal(dtype)}), value);
  }

  void append(Node cast, ValueId result) {
    cast.name = graph_.values[result].name;
    cast.outputs = {result};
    nodes_.push_back(std::move(cast));
  }

  Graph& graph_;
  const Aliases aliases_;
  std::unordered_set<ValueId> linear_weights_;
  // Both are indexed by the values that the graph had.
  std::vector<ValueId> wide_;
  std::vector<State> states_;
  std::vector<Node> nodes_;
};

}  // namespace

void widen_halves(Graph& graph, const LoadOptions& options) {
  const bool has_halves = std::any_of(graph.values.begin(), graph.values.end(),
                                      [](const ValueInfo& info) { return is_half(info.dtype); });
  if (!has_halves || stays_as_exported(graph, options)) return;
  Widener(graph).run();
  // Casts between the two types have become idle.
  remove_identities(graph);
  remove_dead_code(graph);
}

}  // namespace rush
