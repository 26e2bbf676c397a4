

#include "graph/passes/passes.h"
#include "graph/rewriter.h"

namespace rush {
namespace {

using Sizes = std::vector<SymExpr>;

bool is_same(const Operand& a, const Operand& b) {
  return a.is_value() && b.is_value() && a.value == b.value;
}

class Recomposer {
 public:
  explicit Recomposer(Rewriter& rewriter) : rewriter_(rewriter) {}

  bool rewrite(const Node& node) {
    if (node.outputs.empty() || node.outputs[0] == kNoValue) return false;
    std::optional<Node> whole = as_linear(node);
    if (!whole) whole = as_max_pool(node);
    if (!whole) whole = as_hard_activation(node);

    if (!whole || has_user_kernel(*whole->op)) return false;
    rewriter_.emit_replacement(*std::move(whole));
    return true;
  }

 private:
  // The node that defines `operand`, if it calls `name` and no write could have changed what it
  // read.
  const Node* source(const Operand& operand, std::string_view name) const {
    const Node* node = rewriter_.producer(operand);
    return node != nullptr && node->is(name) && !rewriter_.is_stale(*node) ? node : nullptr;
  }

  // The first argument of such a node, if the one at `index` is `number`; else None.
  Operand before(const Operand& operand, std::string_view name, size_t index, double number) const {
    const Node* node = source(operand, name);
    const bool fits = node != nullptr && literal_number(node->inputs[index]) == number;
    return fits ? node->inputs[0] : Operand();
  }

  // Empty for anything but a float32 tensor.
  Sizes sizes_of(const Operand& operand) const {
    const ValueInfo* info = rewriter_.tensor_info(operand);
    return info != nullptr && info->dtype == kFloat ? info->sizes : Sizes();
  }

  // As `linear`, a weight is packed once for all its users, a tied embedding among them.
  std::optional<Node> as_linear(const Node& node) const {
    const bool has_bias = node.is("aten::addmm") && literal_number(node.input("alpha")) == 1 &&
                          literal_number(node.input("beta")) == 1;
    if (!has_bias && !node.is("aten::mm")) return std::nullopt;
    const Node* turn = source(node.input("mat2"), "aten::permute");
    if (turn == nullptr || turn->inputs[1].literal.kind() != IValue::Kind::IntList ||
        turn->inputs[1].literal.to_int_list() != IntArrayRef({1, 0})) {
      return std::nullopt;
    }
    const Operand& weight = turn->inputs[0];
    const Operand bias = has_bias ? node.inputs[0] : Operand();
    const Sizes sizes = sizes_of(weight);
    if (sizes.size() != 2 || (has_bias && sizes_of(bias) != Sizes{sizes[0]})) return std::nullopt;
    return make_node("aten::linear", {node.inputs[has_bias ? 1 : 0], weight, bias});
  }

  std::optional<Node> as_max_pool(const Node& node) const {
    if (!node.is("aten::max_pool2d_with_indices") || rewriter_.is_used(node.outputs[1])) return {};
    return make_node("aten::max_pool2d", node.inputs);
  }

  // The x of min(max(x + 3, 0), 6), or None.
  Operand ramp_input(const Operand& ramp) const {
    const Node* upper = source(ramp, "aten::clamp");
    const Node* lower = source(before(ramp, "aten::clamp", 2, 6), "aten::clamp");
    if (lower == nullptr || !upper->inputs[1].is_none() || !lower->inputs[2].is_none()) return {};
    const Operand sum = before(upper->inputs[0], "aten::clamp", 1, 0);
    if (before(sum, "aten::add.Tensor", 2, 1).is_none()) return {};
    const Operand x = before(sum, "aten::add.Tensor", 1, 3);
    return sizes_of(x).empty() ? Operand() : x;
  }

  std::optional<Node> as_hard_activation(const Node& node) const {
    if (!node.is("aten::div.Tensor") || literal_number(node.inputs[1]) != 6) return std::nullopt;
    if (const Operand x = ramp_input(node.inputs[0]); x.is_value()) {
      return make_node("aten::hardsigmoid", {x});
    }
    const Node* product = source(node.inputs[0], "aten::mul.Tensor");
    if (product == nullptr || !is_same(product->inputs[0], ramp_input(product->inputs[1]))) {
      return std::nullopt;
    }
    return make_node("aten::hardswish", {product->inputs[0]});
  }

  Rewriter& rewriter_;
};

}  // namespace

void recompose(Graph& graph) {
  Rewriter rewriter(graph);
  Recomposer recomposer(rewriter);
  rewriter.run([&](Node& node) { return recomposer.rewrite(node); });
}

}  // namespace rush
