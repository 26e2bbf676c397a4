#include <algorithm>

#include <rushlight/error.h>

#include "core/make_tensor.h"
#include "graph/aliases.h"
#include "graph/passes/passes.h"

namespace rush {
namespace {

// A meta tensor like the one at export. No dtype depends on the value of a number.
std::optional<IValue> example_of(const Graph& graph, const Operand& operand) {
  if (operand.is_literal()) return operand.literal;
  if (!operand.is_value()) return std::nullopt;
  const ValueInfo& info = graph.values[operand.value];
  if (info.number) return info.dtype == kDouble ? IValue(1.0) : IValue(1);
  if (!info.has_example()) return std::nullopt;
  return allocate_tensor({info.example_sizes, info.example_strides, info.dtype}, kMeta);
}

// The in-place form casts its result and keeps the tensor's strides; the functional one does not.
bool functional_form_gives_the_same(const Graph& graph, const Node& node) {
  try {
    Stack arguments;
    for (const Operand& operand : node.inputs) {
      std::optional<IValue> example = example_of(graph, operand);
      if (!example) return false;
      arguments.push_back(*std::move(example));
    }
    const TensorBase self = arguments.front().to_tensor();
    return self.is_non_overlapping_and_dense() &&
           node.op->functional->call(arguments).front().to_tensor().dtype() == self.dtype();
  } catch (const Error&) {
    // The node stays as it is, and reports any real fault when it runs.
    return false;
  }
}

}  // namespace

void remove_mutation(Graph& graph) {
  const Aliases aliases(graph);
  std::vector<size_t> last_use(graph.values.size());
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for_each_use(graph.nodes[i], [&](ValueId value) { last_use[value] = i; });
  }
  for (const Operand& output : graph.outputs) {
    for_each_use(output, [&](ValueId value) { last_use[value] = graph.nodes.size(); });
  }

  // By group: the last use of any member that is defined so far.
  std::vector<size_t> seen_until(graph.values.size());
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    Node& node = graph.nodes[i];
    if (node.op->functional != nullptr && node.inputs.front().is_value()) {
      const ValueId self = node.inputs.front().value;
      const bool unseen = !aliases.may_be_input(self) && !aliases.may_be_weight(self) &&
                          seen_until[aliases.group_of(self)] <= i;
      if (unseen && functional_form_gives_the_same(graph, node)) node.op = node.op->functional;
    }
    for (const ValueId output : node.outputs) {
      if (output == kNoValue) continue;
      size_t& until = seen_until[aliases.group_of(output)];
      until = std::max(until, last_use[output]);
    }
  }
}

}  // namespace rush
