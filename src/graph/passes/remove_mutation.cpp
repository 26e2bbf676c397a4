#include <algorithm>

#include <rushlight/error.h>

#include "graph/aliases.h"
#include "graph/examples.h"
#include "graph/passes/passes.h"

namespace rush {
namespace {

// The in-place form casts its result and keeps the tensor's strides; the functional one does not.
bool functional_form_gives_the_same(const Graph& graph, const Node& node) {
  try {
    const std::optional<Stack> arguments = example_arguments(graph, node);
    if (!arguments || has_user_kernel(*node.op) || has_user_kernel(*node.op->functional)) {
      return false;
    }
    const TensorBase self = arguments->front().to_tensor();
    return self.is_non_overlapping_and_dense() &&
           node.op->functional->call(*arguments).front().to_tensor().dtype() == self.dtype();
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
