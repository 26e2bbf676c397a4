#include <algorithm>

#include "graph/passes/constant_layers.h"
#include "graph/passes/transformer_passes.h"

namespace rush {
namespace {

bool is_reshaping_view(const PatternRewriter& rewriter, const Node* node) {
  return rewriter.only_reshapes(node) && !calls(node, {"aten::contiguous", "aten::clone"});
}

// reshape(linear(x)) is linear(reshape(x)), which lets what follows reach the layer.
Operand reshape_before_layer(PatternRewriter& rewriter, const Node& node) {
  const auto layer = as_linear_layer(rewriter, rewriter.sole_source(node.inputs[0]));
  Shape shape = rewriter.shape_of(result_of(node));
  if (!layer || shape.empty() || shape.back() != layer->outputs) return {};
  LinearLayer moved = *layer;
  shape.back() = rewriter.shape_of(layer->input).back();
  moved.input = rewriter.reshaped(layer->input, shape);
  return add_linear(rewriter, moved);
}

// A reshape that splits a dimension in two can come before a permutation, and there undo a reshape
// that joined them. That is how heads reach attention from a batch of all heads.
Operand split_before_permute(PatternRewriter& rewriter, const Node& node) {
  const Node* permute = rewriter.sole_source(node.inputs[0]);
  std::optional<DimVector> order = rewriter.permutation_of(permute);
  if (!order || !is_reshaping_view(rewriter, rewriter.sole_source(permute->inputs[0]))) return {};
  const Shape joined = rewriter.shape_of(node.inputs[0]);
  const Shape split = rewriter.shape_of(result_of(node));
  if (joined.empty() || joined.size() != order->size() || split.size() != joined.size() + 1) {
    return {};
  }
  const auto at = std::mismatch(joined.begin(), joined.end() - 1, split.begin()).first;
  const ptrdiff_t dim = at - joined.begin();
  if (!std::equal(at + 1, joined.end(), split.begin() + dim + 2)) return {};

  const int64_t earlier_dim = (*order)[dim];
  for (int64_t& each : *order) each += each > earlier_dim ? 1 : 0;
  order->insert(order->begin() + dim + 1, earlier_dim + 1);
  Shape unpermuted;
  for (const int64_t each : inverse_order(*order)) unpermuted.push_back(split[each]);
  return rewriter.permuted(rewriter.reshaped(permute->inputs[0], unpermuted), *order);
}

// The first of two reshapes may need a copy that the two together do not.
Operand join_reshapes(PatternRewriter& rewriter, const Node& node) {
  const Shape shape = rewriter.shape_of(result_of(node));
  if (shape == rewriter.shape_of(node.inputs[0])) return node.inputs[0];
  if (calls(&node, {"aten::unsqueeze", "aten::squeeze"})) return {};
  return is_reshaping_view(rewriter, rewriter.sole_source(node.inputs[0]))
             ? rewriter.reshaped(node.inputs[0], shape)
             : split_before_permute(rewriter, node);
}

// permute(linear(x)) + y is permute(linear(x) + permute back(y)), where y can be an epilogue's.
Operand add_before_permute(PatternRewriter& rewriter, const Node& node) {
  for (const auto& [moved, addend] : either_order(operands_of(&node, Arithmetic::Add))) {
    const Node* permute = rewriter.sole_source(moved);
    const std::optional<DimVector> order = rewriter.permutation_of(permute);
    if (!order || !as_linear_layer(rewriter, rewriter.sole_source(permute->inputs[0]))) continue;
    if (rewriter.shape_of(addend) != rewriter.shape_of(moved) ||
        rewriter.dtype_of(addend) != rewriter.dtype_of(moved)) {
      continue;
    }
    const Operand sum = rewriter.add_like(
        "aten::add.Tensor", {permute->inputs[0], rewriter.permuted(addend, inverse_order(*order))});
    return rewriter.permuted(sum, *order);
  }
  return {};
}

// A tensor that only lends its sizes would count as used, and so could not be fused away.
void spell_out_sizes(Graph& graph) {
  const std::initializer_list<std::string_view> borrowers = {"aten::view_as", "aten::reshape_as"};
  if (!has_call(graph, borrowers)) return;
  PatternRewriter rewriter(graph);
  rewriter.replace_each([&](const Node& node) {
    const bool fits =
        calls(&node, borrowers) && !rewriter.aliases().may_be_output(result_of(node).value);
    return fits ? rewriter.reshaped(node.inputs[0], rewriter.shape_of(result_of(node))) : Operand();
  });
}

}  // namespace

void absorb_views(Graph& graph) {
  spell_out_sizes(graph);
  PatternRewriter rewriter(graph);
  rewriter.replace_each([&](const Node& node) -> Operand {
    // Which outputs share memory must not change.
    const bool is_output = rewriter.aliases().may_be_output(result_of(node).value);
    if (is_reshaping_view(rewriter, &node)) {
      Operand layer = reshape_before_layer(rewriter, node);
      return layer.is_value() || is_output ? layer : join_reshapes(rewriter, node);
    }
    if (const std::optional<DimVector> order = rewriter.permutation_of(&node)) {
      const bool joins = !is_output && rewriter.permutation_of(rewriter.source(node.inputs[0]));
      return joins ? rewriter.permuted(node.inputs[0], *order) : Operand();
    }
    return add_before_permute(rewriter, node);
  });
}

}  // namespace rush
