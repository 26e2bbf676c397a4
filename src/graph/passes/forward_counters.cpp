#include <algorithm>
#include <unordered_map>

#include "graph/aliases.h"
#include "graph/passes/state_passes.h"
#include "graph/rewriter.h"

namespace rush {
namespace {

bool is_one_integer(const ValueInfo& info) {
  return !info.number && info.dtype == kLong &&
         std::all_of(info.sizes.begin(), info.sizes.end(),
                     [](const SymExpr& size) { return size.constant() == 1; });
}

// For a node that adds or subtracts in place, the operator that does so out of place. Else null.
const Operator* functional_step(const Node& node) {
  const Schema& schema = node.op->schema();
  if (schema.name != "aten::add_" && schema.name != "aten::sub_") return nullptr;
  const Operator* form =
      find_operator(schema.name.substr(0, schema.name.size() - 1) + '.' + schema.overload);
  return form != nullptr && !has_user_kernel(*form) && !has_user_kernel(*node.op) ? form : nullptr;
}

class Counters {
 public:
  explicit Counters(Graph& graph) : graph_(graph), aliases_(graph) {
    // A buffer that is an attribute too comes as two weights, of which nodes use one.
    std::vector<bool> is_used(graph.values.size());
    for (const Node& node : graph.nodes)
      for_each_use(node, [&](ValueId id) { is_used[id] = true; });
    for (const ValueId weight : graph.weights) {
      if (!is_used[weight] || !aliases_.is_written(weight)) continue;
      const auto [entry, is_new] = counters_.try_emplace(aliases_.group_of(weight));
      entry->second.weight = weight;
      entry->second.can_forward = is_new && is_one_integer(graph.values[weight]) &&
                                  !aliases_.may_be_output(weight) && !aliases_.is_observed(weight);
    }
  }

  void run() {
    if (counters_.empty()) return;
    for (const Node& node : graph_.nodes) examine(node);
    std::vector<Node> nodes;
    for (Node& node : graph_.nodes) {
      if (forward(node)) nodes.push_back(std::move(node));
    }
    for (const ValueId weight : graph_.weights) {
      const Counter* counter = counter_of(weight);
      if (counter == nullptr || counter->weight != weight) continue;
      Node store =
          make_node("aten::copy_", {Operand::of_value(weight), Operand::of_value(counter->value)});
      store.name = graph_.values[weight].name;
      store.outputs = {kNoValue};
      nodes.push_back(std::move(store));
    }
    graph_.nodes = std::move(nodes);
  }

 private:
  struct Counter {
    ValueId weight = kNoValue;
    bool can_forward = false;
    bool is_set = false;
    // What it holds at the node that is being rewritten.
    ValueId value = kNoValue;
  };

  // Null unless `value` belongs to a counter that can still be forwarded.
  Counter* counter_of(ValueId value) {
    const auto found = counters_.find(aliases_.group_of(value));
    return found != counters_.end() && found->second.can_forward ? &found->second : nullptr;
  }

  // The source must go on holding the value, and be like the counter for all its readers.
  bool sets_counter(const Node& node) const {
    if (!node.is("aten::copy_") || !node.inputs[1].is_value()) return false;
    const ValueInfo& counter = graph_.values[node.inputs[0].value];
    const ValueInfo& source = graph_.values[node.inputs[1].value];
    return is_one_integer(source) && source.sizes.size() == counter.sizes.size() &&
           !aliases_.is_written(node.inputs[1].value);
  }

  // A view would see later writes, so a node may only read a counter, set it or step it.
  void examine(const Node& node) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      for_each_use(node.inputs[i], [&](ValueId value) {
        Counter* counter = counter_of(value);
        if (counter == nullptr) return;
        const auto is_view = [&](ValueId output) { return counter_of(output) == counter; };
        if (i == 0 && sets_counter(node)) {
          counter->is_set = true;
        } else if (!counter->is_set) {
          counter->can_forward = false;
        } else if (i != 0 || functional_step(node) == nullptr) {
          counter->can_forward = !writes_argument(node, i) && !has_user_kernel(*node.op) &&
                                 std::none_of(node.outputs.begin(), node.outputs.end(), is_view);
        }
      });
    }
  }

  // Returns whether the node stays.
  bool forward(Node& node) {
    const bool has_target = !node.inputs.empty() && node.inputs[0].is_value();
    Counter* target =
        has_target && writes_argument(node, 0) ? counter_of(node.inputs[0].value) : nullptr;
    if (target != nullptr && functional_step(node) == nullptr) {
      target->value = node.inputs[1].value;
      return false;
    }
    for_each_use(node, [&](ValueId& value) {
      if (const Counter* counter = counter_of(value)) value = counter->value;
    });
    if (target != nullptr) {
      ValueInfo stepped = graph_.values[target->value];
      stepped.name = node.name;
      stepped.shares_storage_with = kNoValue;
      target->value = graph_.add_value(std::move(stepped));
      node.op = functional_step(node);
      node.outputs = {target->value};
    }
    return true;
  }

  Graph& graph_;
  const Aliases aliases_;
  // By group.
  std::unordered_map<ValueId, Counter> counters_;
};

}  // namespace

void forward_counters(Graph& graph) { Counters(graph).run(); }

}  // namespace rush
