#include "graph/passes/batch_norm_terms.h"
#include "graph/passes/chain_node.h"
#include "graph/passes/convolution_passes.h"

namespace rush {
namespace {

struct Rescaling {
  Operand input;
  Operand scale;
  Operand shift;
  bool rectifies = false;
};

// The node that defines `operand`, whatever it calls, if it may merge into the current one.
const Node* sole_source(const Rewriter& rewriter, const Operand& operand) {
  const Node* node = rewriter.producer(operand);
  return node != nullptr ? rewriter.fusable_producer(operand, node->op->full_name()) : nullptr;
}

// Empty for anything but float32 images.
std::vector<SymExpr> image_sizes(const Rewriter& rewriter, const Operand& operand) {
  const ValueInfo* info = rewriter.tensor_info(operand);
  if (info == nullptr || info->dtype != kFloat || info->sizes.size() != 4) return {};
  return info->sizes;
}

std::optional<Rescaling> as_gate(const Rewriter& rewriter, const Operand& images, Operand gate) {
  const Node* source = rewriter.producer(gate);
  const std::vector<SymExpr> sizes = image_sizes(rewriter, images);
  if (sizes.empty()) return std::nullopt;
  if (source != nullptr && (source->is("aten::expand") || source->is("aten::expand_as")) &&
      image_sizes(rewriter, gate) == sizes) {
    gate = source->inputs[0];
  }
  const SymExpr one(1);
  if (image_sizes(rewriter, gate) != std::vector{sizes[0], sizes[1], one, one}) return std::nullopt;
  return Rescaling{images, gate};
}

std::optional<Rescaling> find_rescaling(Rewriter& rewriter, const Operand& operand) {
  const Node* node = sole_source(rewriter, operand);
  if (node == nullptr) return std::nullopt;
  if (node->is("aten::mul.Tensor")) {
    const std::optional<Rescaling> gate = as_gate(rewriter, node->inputs[0], node->inputs[1]);
    return gate ? gate : as_gate(rewriter, node->inputs[1], node->inputs[0]);
  }
  const bool rectifies = node->is("aten::relu");
  if (rectifies) node = sole_source(rewriter, node->inputs[0]);
  if (node == nullptr || !is_foldable_norm(rewriter, *node) ||
      image_sizes(rewriter, node->input("input")).empty() ||
      any_user_kernel({"aten::native_batch_norm"})) {
    return std::nullopt;
  }
  const auto [scale, shift] = emit_norm_terms(rewriter, *node);
  return Rescaling{node->input("input"),
                   rewriter.emit("aten::reshape", {scale, literal(IntArrayRef({1, -1, 1, 1}))}),
                   shift, rectifies};
}

}  // namespace

void fold_rescaling(Graph& graph) {
  Rewriter rewriter(graph);
  rewriter.run([&](Node& node) {
    if (!node.is("rush::_packed_convolution")) return false;
    const std::optional<ChainNode> convolution = ChainNode::of(rewriter, node);
    if (!convolution || !convolution->layers[0].is_pointwise()) return false;
    const std::optional<Rescaling> found = find_rescaling(rewriter, convolution->input);
    if (!found) return false;
    rewriter.emit_replacement(make_node(
        "rush::_rescaled_convolution",
        {found->input, found->scale, found->shift, literal(found->rectifies), node.input("packed"),
         literal(convolution->layers[0].weight_size[0]), node.input("bias"), node.input("residual"),
         node.input("activation"), node.input("alpha"), node.input("beta")}));
    return true;
  });
}

}  // namespace rush
