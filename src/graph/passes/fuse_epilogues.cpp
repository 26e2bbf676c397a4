#include <limits>

#include "graph/passes/passes.h"
#include "graph/rewriter.h"
#include "ops/epilogue.h"

namespace rush {
namespace {

constexpr std::string_view kPackedLinear = "rush::_packed_linear";
constexpr std::string_view kPackedConvolution = "rush::_packed_convolution";

// A copy of the packed operator that gives `operand`, if it has no activation yet.
std::optional<Node> open_producer(const Rewriter& rewriter, const Operand& operand) {
  const Node* node = rewriter.fusable_producer(operand, kPackedLinear);
  if (node == nullptr) node = rewriter.fusable_producer(operand, kPackedConvolution);
  if (node == nullptr) return std::nullopt;
  const auto activation = static_cast<Activation>(node->input("activation").literal.to_int());
  return activation == Activation::None ? std::optional(*node) : std::nullopt;
}

struct ActivationCall {
  Activation kind;
  double alpha = 0;
  double beta = 0;
};

std::optional<ActivationCall> as_clamp(const Operand& low, const Operand& high) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::optional<double> min = low.is_none() ? -kInfinity : literal_number(low);
  const std::optional<double> max = high.is_none() ? kInfinity : literal_number(high);
  if (!min || !max || !(*min <= *max)) return std::nullopt;
  return ActivationCall{Activation::Clamp, *min, *max};
}

std::optional<ActivationCall> as_activation(const Node& node) {
  if (node.is("aten::relu")) return {{Activation::Relu}};
  if (node.is("aten::relu6")) return {{Activation::Clamp, 0, 6}};
  if (node.is("aten::silu")) return {{Activation::Silu}};
  if (node.is("aten::sigmoid")) return {{Activation::Sigmoid}};
  if (node.is("aten::tanh")) return {{Activation::Tanh}};
  if (node.is("aten::hardswish")) return {{Activation::Hardswish}};
  if (node.is("aten::hardtanh") || node.is("aten::clamp")) {
    return as_clamp(node.inputs[1], node.inputs[2]);
  }
  if (node.is("aten::leaky_relu")) {
    if (const auto slope = literal_number(node.inputs[1])) return {{Activation::LeakyRelu, *slope}};
  }
  if (node.is("aten::gelu")) {
    const std::string_view approximation = node.input("approximate").literal.to_string();
    if (approximation == "none") return {{Activation::Gelu}};
    if (approximation == "tanh") return {{Activation::GeluTanh}};
  }
  return std::nullopt;
}

bool fuse_activation(Rewriter& rewriter, const Node& node) {
  const std::optional<ActivationCall> call = as_activation(node);
  std::optional<Node> fused = call ? open_producer(rewriter, node.inputs[0]) : std::nullopt;
  if (!fused) return false;
  fused->input("activation") = literal(static_cast<int64_t>(call->kind));
  fused->input("alpha") = literal(call->alpha);
  fused->input("beta") = literal(call->beta);
  rewriter.emit_replacement(*std::move(fused));
  return true;
}

bool fuse_addend(Rewriter& rewriter, const Operand& product, const Operand& addend) {
  std::optional<Node> fused = open_producer(rewriter, product);
  const ValueInfo* info = rewriter.tensor_info(addend);
  if (!fused || info == nullptr || info->dtype != kFloat) return false;
  const std::vector<SymExpr>& sizes = rewriter.tensor_info(product)->sizes;
  const bool is_bias =
      fused->is(kPackedLinear) && !sizes.empty() && info->sizes == std::vector{sizes.back()};
  if (!is_bias && info->sizes != sizes) return false;
  Operand& slot = fused->input(is_bias ? "bias" : "residual");
  if (!slot.is_none()) return false;
  slot = addend;
  rewriter.emit_replacement(*std::move(fused));
  return true;
}

bool fuse_add(Rewriter& rewriter, const Node& node) {
  if (!node.is("aten::add.Tensor") || literal_number(node.input("alpha")) != 1) return false;
  return fuse_addend(rewriter, node.inputs[0], node.inputs[1]) ||
         fuse_addend(rewriter, node.inputs[1], node.inputs[0]);
}

std::vector<Operand> items_of(const Operand& sizes) {
  if (!sizes.is_literal()) return sizes.items;
  std::vector<Operand> items;
  for (const int64_t size : sizes.literal.to_int_list()) items.push_back(literal(size));
  return items;
}

// `addmm` takes matrices, so models flatten before it and restore the batch after it. Reshaping
// the input instead lets what follows reach the product.
bool hoist_reshape(Rewriter& rewriter, const Node& node) {
  if (!node.is("aten::view") && !node.is("aten::reshape") && !node.is("aten::_unsafe_view")) {
    return false;
  }
  const Node* producer = rewriter.fusable_producer(node.inputs[0], kPackedLinear);
  if (producer == nullptr || !producer->input("residual").is_none()) return false;
  if (node.outputs[0] == kNoValue) return false;
  const std::vector<SymExpr>& result =
      rewriter.tensor_info(Operand::of_value(node.outputs[0]))->sizes;
  const std::vector<SymExpr>& input = rewriter.tensor_info(producer->input("input"))->sizes;
  std::vector<Operand> sizes = items_of(node.inputs[1]);
  if (result.empty() || input.empty() || sizes.empty() || !input.back().constant()) return false;
  if (result.back().constant() != producer->input("out_features").literal.to_int()) return false;

  sizes.back() = literal(*input.back().constant());
  Node fused = *producer;
  fused.input("input") =
      rewriter.emit("aten::reshape", {fused.input("input"), Operand::of_list(std::move(sizes))});
  rewriter.emit_replacement(std::move(fused));
  return true;
}

}  // namespace

void fuse_epilogues(Graph& graph) {
  Rewriter rewriter(graph);
  rewriter.run([&](Node& node) {
    return fuse_activation(rewriter, node) || fuse_add(rewriter, node) ||
           hoist_reshape(rewriter, node);
  });
}

}  // namespace rush
