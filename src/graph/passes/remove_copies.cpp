#include "graph/passes/pattern_rewriter.h"
#include "graph/passes/transformer_passes.h"

namespace rush {
namespace {

// These are as fast on rows that lie anywhere, or copy them just as `contiguous` would.
bool takes_scattered_rows(const Node& node) {
  return calls(&node,
               {"aten::scaled_dot_product_attention", "rush::_rotate", "aten::matmul", "aten::bmm",
                "aten::cat", "aten::contiguous", "aten::clone", "aten::sym_size"});
}

// For each value, whether something that reads it may count on its being dense.
std::vector<bool> find_dense_needs(const Graph& graph, const PatternRewriter& rewriter) {
  std::vector<bool> needs(graph.values.size());
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (takes_scattered_rows(*node)) continue;
    const ValueId result = result_of(*node).value;
    if (result != kNoValue) {
      // After a permutation the rows are scattered in any case.
      const std::optional<DimVector> order = rewriter.permutation_of(&*node);
      const bool keeps_rows = order && order->back() + 1 == static_cast<int64_t>(order->size());
      if (keeps_rows || ((order || rewriter.only_reshapes(&*node)) && !needs[result])) continue;
    }
    for_each_use(*node, [&](ValueId value) { needs[value] = true; });
  }
  return needs;
}

bool makes_contiguous(const Node& node) {
  if (!node.is("aten::contiguous") && !node.is("aten::clone")) return false;
  const Operand& format = node.input("memory_format");
  return !format.is_none() && format.literal.to_memory_format() == MemoryFormat::Contiguous;
}

}  // namespace

void remove_copies(Graph& graph) {
  PatternRewriter rewriter(graph);
  const std::vector<bool> needs_dense = find_dense_needs(graph, rewriter);
  rewriter.replace_each([&](const Node& node) -> Operand {
    const ValueId copy = result_of(node).value;
    const Aliases& aliases = rewriter.aliases();
    if (!makes_contiguous(node) || aliases.touches_written(node) || aliases.may_be_output(copy)) {
      return {};
    }
    const Operand& original = node.inputs[0];
    const ValueInfo* info = rewriter.tensor_info(original);
    if (info == nullptr || rewriter.is_constant(original)) return {};
    const bool has_whole_rows = !info->example_strides.empty() && info->example_strides.back() == 1;
    if (has_whole_rows && !needs_dense[copy] && rewriter.uses_of(result_of(node)) == 1) {
      return original;
    }
    // It copies only if the strides of a run ask for that.
    return node.is("aten::clone") ? rewriter.add_like("aten::contiguous", {original}) : Operand();
  });
}

}  // namespace rush
