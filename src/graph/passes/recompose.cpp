#include <array>
#include <cmath>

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
    if (!whole) whole = as_attention(node);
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
  Operand before(const Operand& operand, std::string_view name) const {
    const Node* node = source(operand, name);
    return node != nullptr ? node->inputs[0] : Operand();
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

  // A product of [batch, heads, rows, columns] tensors is a `bmm` between views. Returns the two
  // factors, given the view that follows it.
  std::optional<std::array<Operand, 2>> factors_of(const Node* view) const {
    const Node* product = view != nullptr ? source(view->inputs[0], "aten::bmm") : nullptr;
    if (product == nullptr) return std::nullopt;
    const Sizes result = sizes_of(Operand::of_value(view->outputs[0]));
    std::array<Operand, 2> factors;
    for (size_t i = 0; i < factors.size(); ++i) {
      Operand expanded = before(product->inputs[i], "aten::view");
      if (const Node* copy = source(expanded, "aten::clone")) expanded = copy->inputs[0];
      factors[i] = before(expanded, "aten::expand");
      const Sizes whole = sizes_of(factors[i]);
      const Sizes flat = sizes_of(product->inputs[i]);
      const bool fits = result.size() == 4 && whole.size() == 4 && flat.size() == 3 &&
                        whole == sizes_of(expanded) && whole[0] == result[0] &&
                        whole[1] == result[1] && whole[2 + i] == result[2 + i] &&
                        whole[2] == flat[1] && whole[3] == flat[2];
      if (!fits) return std::nullopt;
    }
    return factors;
  }

  // The scores of a softmax that gives zeros for a row that is all -inf, or None.
  Operand safe_softmax_input(const Operand& weights) const {
    const Node* choice = source(weights, "aten::where.self");
    if (choice == nullptr || before(choice->inputs[1], "aten::full_like", 1, 0).is_none())
      return {};
    const Operand scores = before(choice->inputs[2], "aten::_softmax", 1, -1);
    const Operand any_visible = before(choice->inputs[0], "aten::logical_not");
    if (before(any_visible, "aten::any.dim", 2, 1).is_none()) return {};
    const Operand hidden = before(before(any_visible, "aten::any.dim", 1, -1), "aten::logical_not");
    return is_same(scores, before(hidden, "aten::eq.Scalar", 1, -HUGE_VAL)) ? scores : Operand();
  }

  // softmax((query * a) @ (key^T * b) + mask) @ value.
  std::optional<Node> as_attention(const Node& node) {
    const auto second = node.is("aten::view") ? factors_of(&node) : std::nullopt;
    if (!second) return std::nullopt;
    const Operand scores = safe_softmax_input((*second)[0]);
    const Operand unmasked = before(scores, "aten::add.Tensor", 2, 1);
    const Operand mask = unmasked.is_value() ? rewriter_.producer(scores)->inputs[1] : Operand();
    if (unmasked.is_value() &&
        (sizes_of(mask).size() < 2 || sizes_of(unmasked) != sizes_of(scores))) {
      return std::nullopt;
    }
    const auto first = factors_of(source(unmasked.is_value() ? unmasked : scores, "aten::view"));
    if (!first) return std::nullopt;
    const Node* query = source((*first)[0], "aten::mul.Scalar");
    const Node* key = source((*first)[1], "aten::mul.Scalar");
    const std::optional<double> a = query ? literal_number(query->inputs[1]) : std::nullopt;
    const std::optional<double> b = key ? literal_number(key->inputs[1]) : std::nullopt;
    if (!a || !b || sizes_of(query->inputs[0]).empty() || sizes_of(key->inputs[0]).empty())
      return {};
    const Operand keys =
        rewriter_.emit("aten::transpose.int", {key->inputs[0], literal(2), literal(3)});
    return make_node("aten::scaled_dot_product_attention",
                     {query->inputs[0], keys, (*second)[1], mask, literal(0.0), literal(false),
                      literal(*a * *b)});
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
