#include <algorithm>

#include "core/shape.h"
#include "graph/passes/constant_layers.h"
#include "graph/passes/einsum_subscripts.h"
#include "graph/passes/transformer_passes.h"

namespace rush {
namespace {

// The operand at `weight` is constant.
Operand as_linear(PatternRewriter& rewriter, const Einsum& einsum, size_t weight) {
  const Operand& input = einsum.operands[1 - weight];
  const Operand& matrix = einsum.operands[weight];
  const std::string& of_input = einsum.letters[1 - weight];
  const std::string& of_matrix = einsum.letters[weight];
  const std::string rows = letters_not_in(of_input, of_matrix);
  const std::string depth = letters_in(of_input, of_matrix);
  const std::string columns = letters_in(einsum.result, of_matrix);
  const auto input_order = order_from(of_input, rows + depth);
  const auto matrix_order = order_from(of_matrix, columns + depth);
  const auto result_order = order_from(rows + columns, einsum.result);
  if (!input_order || !matrix_order || !result_order || depth.empty() || columns.empty()) return {};
  if (rewriter.dtype_of(input) != kFloat || rewriter.dtype_of(matrix) != kFloat) return {};

  const Shape input_shape = rewriter.shape_of(input);
  const Shape matrix_shape = rewriter.shape_of(matrix);
  Shape flat;
  for (const char letter : rows) flat.push_back(input_shape[of_input.find(letter)]);
  Shape product = flat;
  DimVector inputs;
  DimVector outputs;
  for (const char letter : columns + depth) {
    const Size& size = matrix_shape[of_matrix.find(letter)];
    const size_t place = of_input.find(letter);
    const bool is_summed = place != std::string::npos;
    if (size.constant().value_or(0) < 1 || (is_summed && input_shape[place] != size)) return {};
    (is_summed ? inputs : outputs).push_back(*size.constant());
  }
  flat.emplace_back(checked_numel(inputs));
  product.insert(product.end(), outputs.begin(), outputs.end());

  LinearLayer layer{.outputs = checked_numel(outputs)};
  layer.input = rewriter.reshaped(rewriter.permuted(input, *input_order), flat);
  layer.weight =
      rewriter.reshaped(rewriter.permuted(matrix, *matrix_order), {layer.outputs, flat.back()});
  return rewriter.permuted(rewriter.reshaped(add_linear(rewriter, layer), product), *result_order);
}

// Decomposition multiplies a batch that is not contiguous by a weight expanded to the same batch,
// and makes a batch of one of the weight of an `einsum`.
Operand as_linear(PatternRewriter& rewriter, const Node& product) {
  constexpr int kMostViews = 4;
  const Operand& input = product.inputs[0];
  Operand matrix = product.inputs[1];
  const Shape batch = rewriter.shape_of(matrix);
  if (batch.size() != 3 || rewriter.rank_of(input) != 3 || rewriter.is_constant(input)) return {};
  const Shape shape(batch.begin() + 1, batch.end());
  for (int i = 0; i < kMostViews && batch[0] != 1 && rewriter.rank_of(matrix) > 2; ++i) {
    const Node* node = rewriter.source(matrix);
    if (!rewriter.only_reshapes(node) && !calls(node, {"aten::expand"})) return {};
    matrix = node->inputs[0];
    const Shape earlier = rewriter.shape_of(matrix);
    if (earlier.size() < 2 || !std::equal(shape.begin(), shape.end(), earlier.end() - 2)) return {};
  }

  const bool is_one = batch[0] == 1 || rewriter.rank_of(matrix) == 2;
  if (!is_one || !rewriter.is_constant(matrix) || rewriter.dtype_of(matrix) != kFloat) return {};
  if (!shape[0].constant() || !shape[1].constant()) return {};
  return add_linear(rewriter,
                    {input, rewriter.reshaped(matrix, shape), {}, true, *shape[1].constant()});
}

}  // namespace

void recognise_linear_layers(Graph& graph) {
  if (!has_call(graph, {"aten::einsum", "aten::bmm"})) return;
  if (any_user_kernel({"aten::bmm", "aten::mm"})) return;
  PatternRewriter rewriter(graph);
  rewriter.replace_each([&](const Node& node) {
    if (node.is("aten::bmm")) return as_linear(rewriter, node);
    const std::optional<Einsum> einsum = as_einsum(rewriter, &node);
    if (!einsum) return Operand();
    const bool is_second = rewriter.is_constant(einsum->operands[1]);
    const bool has_one = is_second != rewriter.is_constant(einsum->operands[0]);
    return has_one ? as_linear(rewriter, *einsum, is_second ? 1 : 0) : Operand();
  });
}

}  // namespace rush
