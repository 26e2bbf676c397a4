#include <algorithm>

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

// It takes parts of its first argument, whose rows stay whole.
bool takes_parts(const PatternRewriter& rewriter, const Node& node) {
  if (!calls(&node, {"aten::select", "aten::unbind", "aten::chunk", "aten::split"})) return false;
  const size_t rank = rewriter.rank_of(node.inputs[0]);
  return dimension_in(node.input("dim"), rank).value_or(rank) + 1 < static_cast<int64_t>(rank);
}

struct Readers {
  // Whether one of them may count on a dense tensor.
  bool need_dense = false;
  // How many read all of it. Each might copy it for itself.
  int64_t of_whole = 0;
};

std::vector<Readers> find_readers(const Graph& graph, const PatternRewriter& rewriter) {
  std::vector<Readers> readers(graph.values.size());
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const bool has_result = result_of(*node).is_value();
    const bool splits = has_result && takes_parts(rewriter, *node);
    const auto order = has_result ? rewriter.permutation_of(&*node) : std::nullopt;
    bool needs_dense = !takes_scattered_rows(*node);
    if (order && order->back() + 1 == static_cast<int64_t>(order->size())) {
      // Its rows are scattered in any case.
      needs_dense = false;
    } else if (needs_dense && (splits || order || (has_result && rewriter.only_reshapes(&*node)))) {
      needs_dense = std::any_of(node->outputs.begin(), node->outputs.end(), [&](ValueId result) {
        return result != kNoValue && readers[result].need_dense;
      });
    }
    for_each_use(*node, [&](ValueId value) {
      readers[value].need_dense |= needs_dense;
      readers[value].of_whole += splits ? 0 : 1;
    });
  }
  return readers;
}

bool makes_contiguous(const Node& node) {
  if (!node.is("aten::contiguous") && !node.is("aten::clone")) return false;
  const Operand& format = node.input("memory_format");
  return !format.is_none() && format.literal.to_memory_format() == MemoryFormat::Contiguous;
}

}  // namespace

void remove_copies(Graph& graph) {
  if (!has_call(graph, {"aten::contiguous", "aten::clone"})) return;
  PatternRewriter rewriter(graph);
  const std::vector<Readers> readers = find_readers(graph, rewriter);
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
    if (has_whole_rows && !readers[copy].need_dense && readers[copy].of_whole <= 1) {
      return original;
    }
    // It copies only if the strides of a run ask for that.
    return node.is("aten::clone") ? rewriter.add_like("aten::contiguous", {original}) : Operand();
  });
}

}  // namespace rush
