#include <algorithm>
#include <unordered_set>

#include "graph/passes/passes.h"
#include "graph/rewriter.h"
#include "ops/epilogue.h"

namespace rush {
namespace {

bool is_float(const Rewriter& rewriter, const Operand& operand) {
  const ValueInfo* info = rewriter.tensor_info(operand);
  return info != nullptr && info->dtype == kFloat;
}

// The sizes of `weight`, if it can be packed.
std::optional<DimVector> packable_sizes(const Rewriter& rewriter, const Operand& weight) {
  if (!is_float(rewriter, weight) || !rewriter.is_constant(weight)) return std::nullopt;
  const ValueInfo& info = *rewriter.tensor_info(weight);
  if (!info.has_example() || std::count(info.example_sizes.begin(), info.example_sizes.end(), 0)) {
    return std::nullopt;
  }
  return info.example_sizes;
}

// With a constant input the whole call is folded, and packing would be wasted.
bool is_varying_float(const Rewriter& rewriter, const Operand& input) {
  return is_float(rewriter, input) && !rewriter.is_constant(input);
}

bool is_bias(const Rewriter& rewriter, const Operand& bias, int64_t channels) {
  return bias.is_none() ||
         (is_float(rewriter, bias) &&
          rewriter.tensor_info(bias)->sizes == std::vector<SymExpr>{SymExpr(channels)});
}

void append_no_activation(std::vector<Operand>& inputs) {
  inputs.insert(inputs.end(),
                {literal(static_cast<int64_t>(Activation::None)), literal(0.0), literal(0.0)});
}

struct Product {
  Operand input;
  Operand weight;
  Operand bias;
  // `linear` has its weight as (out, in), and the others as (in, out).
  bool weight_is_out_by_in = false;
};

std::optional<Product> as_product(const Node& node) {
  const std::vector<Operand>& inputs = node.inputs;
  if (node.is("aten::linear")) return Product{inputs[0], inputs[1], inputs[2], true};
  if (node.is("aten::mm") || node.is("aten::matmul")) return Product{inputs[0], inputs[1], {}};
  if (node.is("aten::addmm") && literal_number(node.input("alpha")) == 1 &&
      literal_number(node.input("beta")) == 1) {
    return Product{inputs[1], inputs[2], inputs[0]};
  }
  return std::nullopt;
}

bool pack_product(Rewriter& rewriter, const Product& product) {
  const std::optional<DimVector> sizes = packable_sizes(rewriter, product.weight);
  if (!sizes || sizes->size() != 2 || !is_varying_float(rewriter, product.input)) return false;
  const int64_t out_features = (*sizes)[product.weight_is_out_by_in ? 0 : 1];
  if (!is_bias(rewriter, product.bias, out_features)) return false;

  const Operand weight =
      product.weight_is_out_by_in ? product.weight : rewriter.emit("aten::t", {product.weight});
  std::vector<Operand> inputs{product.input, rewriter.emit("rush::_pack_linear_weight", {weight}),
                              literal(out_features), product.bias, Operand()};
  append_no_activation(inputs);
  rewriter.emit_replacement(make_node("rush::_packed_linear", std::move(inputs)));
  return true;
}

// Reads a table that a linear layer shares from its packed form, so that it is in memory once.
bool pack_tied_embedding(Rewriter& rewriter, const Node& node) {
  const Operand& weight = node.input("weight");
  const std::optional<DimVector> sizes = packable_sizes(rewriter, weight);
  if (!sizes || sizes->size() != 2) return false;
  const Operand packed = rewriter.emit("rush::_pack_linear_weight", {weight});
  const Operand indices = rewriter.emit("aten::contiguous", {node.input("indices")});
  rewriter.emit_replacement(
      make_node("rush::_packed_embedding", {packed, literal(sizes->front()), indices}));
  return true;
}

bool is_convolution(const Node& node) {
  const std::string_view name = node.op->schema().name;
  return name == "aten::conv1d" || name == "aten::conv2d" || name == "aten::conv3d" ||
         name == "aten::convolution" || name == "aten::_convolution" ||
         name.starts_with("aten::conv_transpose");
}

// One number per spatial dimension, from a literal that may hold one for all.
std::optional<DimVector> per_dimension(const Node& node, std::string_view name, size_t count) {
  if (!node.op->schema().find_argument(name)) return DimVector(count, 0);
  const IValue& value = node.input(name).literal;
  if (value.kind() != IValue::Kind::IntList) return std::nullopt;
  const IntArrayRef list = value.to_int_list();
  if (list.size() == count) return list;
  return list.size() == 1 ? std::optional(DimVector(count, list[0])) : std::nullopt;
}

// "same" has a padding only if it is the same on both sides.
std::optional<DimVector> padding_of(const Node& node, IntArrayRef kernel, IntArrayRef dilation) {
  const IValue& value = node.input("padding").literal;
  if (value.kind() != IValue::Kind::String) return per_dimension(node, "padding", kernel.size());
  DimVector padding(kernel.size(), 0);
  if (value.to_string() == "valid") return padding;
  for (size_t i = 0; i < kernel.size(); ++i) {
    int64_t total = 0;
    if (__builtin_mul_overflow(dilation[i], kernel[i] - 1, &total) || total % 2 != 0) {
      return std::nullopt;
    }
    padding[i] = total / 2;
  }
  return padding;
}

bool pack_convolution(Rewriter& rewriter, const Node& node) {
  const Operand& input = node.input("input");
  const Operand& weight = node.input("weight");
  const std::optional<DimVector> sizes = packable_sizes(rewriter, weight);
  if (!is_varying_float(rewriter, input)) return false;
  if (!sizes || sizes->size() < 3 || sizes->size() > 5) return false;
  const ValueInfo input_info = *rewriter.tensor_info(input);
  if (input_info.sizes.size() != sizes->size()) return false;

  const IntArrayRef kernel = IntArrayRef(*sizes).slice(2);
  const auto stride = per_dimension(node, "stride", kernel.size());
  const auto dilation = per_dimension(node, "dilation", kernel.size());
  const auto output_padding = per_dimension(node, "output_padding", kernel.size());
  const auto padding = dilation ? padding_of(node, kernel, *dilation) : std::nullopt;
  const Operand transposed = node.op->schema().find_argument("transposed")
                                 ? node.input("transposed")
                                 : literal(node.op->short_name().starts_with("conv_transpose"));
  const Operand& groups = node.input("groups");
  if (!stride || !dilation || !output_padding || !padding) return false;
  if (!transposed.is_literal() || !groups.is_literal()) return false;

  const auto list = [](IntArrayRef values) { return literal(values); };
  const Operand packed =
      rewriter.emit("rush::_pack_convolution_weight",
                    {weight, Operand(), list(*stride), list(*padding), list(*dilation), transposed,
                     groups, list(input_info.example_sizes)});
  std::vector<Operand> inputs{
      input,         packed,         list(*sizes),    node.input("bias"), Operand(),
      list(*stride), list(*padding), list(*dilation), transposed,         list(*output_padding),
      groups};
  append_no_activation(inputs);
  rewriter.emit_replacement(make_node("rush::_packed_convolution", std::move(inputs)));
  return true;
}

}  // namespace

void pack_weights(Graph& graph) {
  const bool packs_products =
      !any_user_kernel({"aten::linear", "aten::matmul", "aten::mm", "aten::addmm"});
  const bool packs_convolutions = !any_user_kernel({"aten::convolution", "aten::_convolution"});
  std::unordered_set<ValueId> linear_weights;
  for (const Node& node : graph.nodes) {
    if (node.is("aten::linear")) linear_weights.insert(node.input("weight").value);
  }
  Rewriter rewriter(graph);
  rewriter.run([&](Node& node) {
    if (node.is("aten::embedding") && linear_weights.contains(node.input("weight").value)) {
      return packs_products && pack_tied_embedding(rewriter, node);
    }
    if (const std::optional<Product> product = as_product(node)) {
      return packs_products && pack_product(rewriter, *product);
    }
    return packs_convolutions && is_convolution(node) && !has_effects(node) &&
           pack_convolution(rewriter, node);
  });
}

}  // namespace rush
