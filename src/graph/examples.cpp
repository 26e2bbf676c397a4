#include "graph/examples.h"

#include "core/make_tensor.h"
#include "graph/interpreter.h"

namespace rush {

std::optional<Stack> example_arguments(const Graph& graph, const Node& node) {
  bool known = true;
  for_each_use(node, [&](ValueId value) {
    known &= graph.values[value].number || graph.values[value].has_example();
  });
  if (!known) return std::nullopt;
  return evaluate(node.inputs, [&](ValueId value) -> IValue {
    const ValueInfo& info = graph.values[value];
    // No dtype depends on the value of a number.
    if (info.number) return info.dtype == kDouble ? IValue(1.0) : IValue(1);
    return allocate_tensor({info.example_sizes, info.example_strides, info.dtype}, kMeta);
  });
}

}  // namespace rush
