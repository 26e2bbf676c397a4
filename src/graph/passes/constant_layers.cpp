#include "graph/passes/constant_layers.h"

namespace rush {
namespace {

// Whether `test` holds for a constant, and for the first of what each such follows from.
template <class Test>
bool holds_back_to_weight(const PatternRewriter& rewriter, Operand operand, const Test& test) {
  constexpr int kMostSteps = 8;
  for (int i = 0; i < kMostSteps && operand.is_value(); ++i) {
    if (!test(operand)) return false;
    const Node* node = rewriter.producer(operand);
    if (node == nullptr || node->inputs.empty()) break;
    operand = node->inputs[0];
  }
  return true;
}

bool is_plain_constant(const PatternRewriter& rewriter, const Operand& weight) {
  return weight.is_value() && rewriter.is_constant(weight) &&
         holds_back_to_weight(rewriter, weight, [&](const Operand& each) {
           const Node* node = rewriter.producer(each);
           return node == nullptr || node->op->full_name().find("quantize") == std::string::npos;
         });
}

}  // namespace

std::optional<LinearLayer> as_linear_layer(const PatternRewriter& rewriter, const Node* node) {
  if (node == nullptr) return std::nullopt;
  const std::vector<Operand>& inputs = node->inputs;
  LinearLayer layer;
  if (node->is("aten::linear")) {
    layer = {inputs[0], inputs[1], inputs[2]};
  } else if (node->is("aten::mm") || node->is("aten::matmul")) {
    layer = {inputs[0], inputs[1], {}, true};
  } else if (node->is("aten::addmm") && literal_number(node->input("alpha")) == 1 &&
             literal_number(node->input("beta")) == 1) {
    layer = {inputs[1], inputs[2], inputs[0], true};
  } else {
    return std::nullopt;
  }
  const Shape shape = rewriter.shape_of(layer.weight);
  const ScalarType dtype = rewriter.dtype_of(layer.weight);
  if (shape.size() != 2 || !shape[0].constant() || !shape[1].constant()) return std::nullopt;
  if (!isFloatingType(dtype) || rewriter.dtype_of(layer.input) != dtype) return std::nullopt;
  if (!is_plain_constant(rewriter, layer.weight) || rewriter.is_constant(layer.input)) return {};
  layer.outputs = *shape[layer.is_transposed ? 1 : 0].constant();
  const bool has_plain_bias =
      layer.bias.is_none() ||
      (rewriter.is_constant(layer.bias) && rewriter.dtype_of(layer.bias) == dtype &&
       rewriter.shape_of(layer.bias) == Shape{layer.outputs});
  if (!has_plain_bias || layer.outputs < 1 || rewriter.rank_of(layer.input) == 0) return {};
  return any_user_kernel({"aten::linear", "aten::mm", "aten::addmm"}) ? std::nullopt
                                                                      : std::optional(layer);
}

Operand weight_rows(PatternRewriter& rewriter, const LinearLayer& layer) {
  return layer.is_transposed ? rewriter.permuted(layer.weight, {1, 0}) : layer.weight;
}

Operand add_linear(PatternRewriter& rewriter, const LinearLayer& layer) {
  Shape shape = rewriter.shape_of(layer.input);
  shape.back() = layer.outputs;
  return rewriter.add("aten::linear", {layer.input, weight_rows(rewriter, layer), layer.bias},
                      shape, rewriter.dtype_of(layer.input));
}

bool is_own_weight(const PatternRewriter& rewriter, const Operand& weight) {
  return is_plain_constant(rewriter, weight) &&
         holds_back_to_weight(rewriter, weight,
                              [&](const Operand& each) { return rewriter.uses_of(each) == 1; });
}

}  // namespace rush
