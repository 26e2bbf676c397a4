// A rotary embedding turns pairs (a, b) of features into (a cos - b sin, b cos + a sin). The pairs
// are either neighbours, or one from each half of the features.

#include <algorithm>

#include "graph/passes/pattern_rewriter.h"
#include "graph/passes/transformer_passes.h"

namespace rush {
namespace {

// Evenly spaced elements of the last dimension of `whole`.
struct Part {
  Operand whole;
  int64_t start = 0;
  int64_t step = 1;
  int64_t count = 0;
};

// Two tensors that were put side by side, or element by element.
struct Joined {
  OperandPair parts;
  bool interleaves = false;
};

struct Rotation {
  Operand input;
  Operand cos;
  Operand sin;
  int64_t width = 0;
  bool reads_neighbours = false;
  bool writes_neighbours = false;
};

class RotaryFinder {
 public:
  explicit RotaryFinder(PatternRewriter& rewriter) : rewriter_(rewriter) {}

  Operand rewrite(const Node& node) {
    if (rewriter_.dtype_of(result_of(node)) != kFloat) return {};
    std::optional<Rotation> rotation = as_sum_of_products(node);
    if (!rotation) rotation = as_two_formulas(node);
    if (!rotation) rotation = as_complex_product(node);
    if (!rotation) rotation = as_partial(node);
    if (!rotation || !fits(*rotation, result_of(node))) return {};
    return rewriter_.add_like(
        "rush::_rotate",
        {rotation->input, rotation->cos, rotation->sin, literal(rotation->width),
         literal(rotation->reads_neighbours), literal(rotation->writes_neighbours)});
  }

 private:
  // Of the last dimension; 0 unless it is constant.
  int64_t width_of(const Operand& operand) const {
    const ValueInfo* info = rewriter_.tensor_info(operand);
    return info != nullptr && !info->sizes.empty() ? info->sizes.back().constant().value_or(0) : 0;
  }

  bool is_last(const Operand& dim, const Operand& tensor) const {
    const size_t rank = rewriter_.rank_of(tensor);
    return dimension_in(dim, rank) == static_cast<int64_t>(rank) - 1;
  }

  bool fits(const Rotation& rotation, const Operand& result) const {
    const auto is_float = [&](const Operand& x) { return rewriter_.dtype_of(x) == kFloat; };
    return is_float(rotation.input) && is_float(rotation.cos) && is_float(rotation.sin) &&
           rewriter_.shape_of(rotation.input) == rewriter_.shape_of(result) &&
           width_of(rotation.cos) == width_of(rotation.sin);
  }

  // Whether `pairs` has the shape of `flat`, but with the last dimension as n by 2.
  bool is_in_pairs(const Operand& pairs, const Operand& flat) const {
    Shape shape = rewriter_.shape_of(flat);
    const int64_t width = width_of(flat);
    if (width < 2) return false;
    shape.back() = width / 2;
    shape.emplace_back(2);
    return shape == rewriter_.shape_of(pairs);
  }

  // What `operand` is a reshape of, if it has that in pairs; else None.
  Operand unpaired(const Operand& operand) const {
    const Node* node = rewriter_.source(operand);
    const bool pairs = rewriter_.only_reshapes(node) && is_in_pairs(operand, node->inputs[0]);
    return pairs ? node->inputs[0] : Operand();
  }

  std::optional<Part> part_of(const Operand& operand) const {
    const Node* node = rewriter_.source(operand);
    const bool splits = calls(node, {"aten::split", "aten::split_with_sizes", "aten::chunk"});
    const bool picks = calls(node, {"aten::select", "aten::unbind"});
    if (!splits && !picks && !calls(node, {"aten::slice", "aten::narrow"})) return std::nullopt;
    Part part{.whole = node->inputs[0], .count = width_of(operand)};
    if (part.count == 0 || !is_last(node->input("dim"), part.whole)) return std::nullopt;

    if (splits || node->outputs.size() > 1) {
      for (size_t i = 0; node->outputs[i] != operand.value; ++i) {
        if (node->outputs[i] == kNoValue) return std::nullopt;
        part.start += splits ? width_of(Operand::of_value(node->outputs[i])) : 1;
      }
    } else if (node->inputs.size() > 2 && !node->inputs[2].is_none()) {
      if (node->inputs[2].literal.kind() != IValue::Kind::Int) return std::nullopt;
      part.start = node->inputs[2].literal.to_int();
      if (part.start < 0) part.start += width_of(part.whole);
    }
    if (picks) return Part{unpaired(part.whole), part.start, 2, part.count};
    if (node->is("aten::slice.Tensor")) {
      if (!node->input("step").is_literal()) return std::nullopt;
      part.step = node->input("step").literal.to_int();
    }
    return part;
  }

  // For the first and second members of all pairs of one tensor's leading features.
  std::optional<Rotation> as_pairs(const Operand& first, const Operand& second) const {
    const std::optional<Part> a = part_of(first);
    const std::optional<Part> b = part_of(second);
    if (!a || !b || !is_same_value(a->whole, b->whole)) return std::nullopt;
    if (a->start != 0 || a->step != b->step || a->step > 2 || a->count != b->count) return {};
    if (b->start != (a->step == 2 ? 1 : a->count) || 2 * a->count != width_of(a->whole)) return {};
    return Rotation{.input = a->whole, .width = 2 * a->count, .reads_neighbours = a->step == 2};
  }

  // The two tensors that `node` joins along the last dimension of its result.
  std::optional<OperandPair> two_joined(const Node* node) const {
    const std::vector<Operand>& items = node->inputs[0].items;
    if (items.size() != 2 || !is_last(node->inputs[1], result_of(*node))) return std::nullopt;
    return OperandPair{items[0], items[1]};
  }

  std::optional<Joined> as_joined(const Node* node) const {
    if (calls(node, {"aten::cat", "aten::concat", "aten::concatenate"})) {
      const auto parts = two_joined(node);
      return parts ? std::optional(Joined{*parts, false}) : std::nullopt;
    }
    if (!rewriter_.only_reshapes(node) || !is_in_pairs(node->inputs[0], result_of(*node)))
      return {};
    const Node* stack = rewriter_.source(node->inputs[0]);
    auto parts = calls(stack, {"aten::stack", "aten::cat"}) ? two_joined(stack) : std::nullopt;
    if (!parts) return std::nullopt;
    // Decomposed, a stack is a concatenation of unsqueezed tensors.
    for (size_t i = 0; i < 2 && stack->is("aten::cat"); ++i) {
      const Node* column = rewriter_.source((*parts)[i]);
      if (!calls(column, {"aten::unsqueeze"}) || !is_last(column->inputs[1], (*parts)[i]))
        return {};
      (*parts)[i] = column->inputs[0];
    }
    return Joined{*parts, true};
  }

  std::vector<OperandPair> factors_of(const Operand& operand) const {
    return either_order(operands_of(rewriter_.source(operand), Arithmetic::Multiply));
  }

  // For the pairs (-b, a) of a tensor.
  std::optional<Rotation> as_quarter_turn(const Operand& operand) const {
    const std::optional<Joined> joined = as_joined(rewriter_.source(operand));
    const Node* negation = joined ? rewriter_.source(joined->parts[0]) : nullptr;
    if (!calls(negation, {"aten::neg", "aten::negative"})) return std::nullopt;
    std::optional<Rotation> rotation = as_pairs(joined->parts[1], negation->inputs[0]);
    if (!rotation || rotation->reads_neighbours != joined->interleaves) return std::nullopt;
    rotation->writes_neighbours = joined->interleaves;
    return rotation;
  }

  // x * cos + quarter_turn(x) * sin.
  std::optional<Rotation> as_sum_of_products(const Node& node) const {
    for (const auto& [straight, crossed] : either_order(operands_of(&node, Arithmetic::Add))) {
      for (const auto& [turned, sin] : factors_of(crossed)) {
        std::optional<Rotation> rotation = as_quarter_turn(turned);
        if (!rotation || width_of(sin) != rotation->width) continue;
        for (const auto& [x, cos] : factors_of(straight)) {
          if (!is_same_value(x, rotation->input)) continue;
          rotation->cos = cos;
          rotation->sin = sin;
          return rotation;
        }
      }
    }
    return std::nullopt;
  }

  bool is_product(const Operand& operand, const Operand& a, const Operand& b) const {
    const std::vector<OperandPair> orders = factors_of(operand);
    return std::any_of(orders.begin(), orders.end(), [&](const OperandPair& factors) {
      return is_same_value(factors[0], a) && is_same_value(factors[1], b);
    });
  }

  // a * cos - b * sin, joined with b * cos + a * sin.
  std::optional<Rotation> as_two_formulas(const Node& node) const {
    const std::optional<Joined> joined = as_joined(&node);
    if (!joined) return std::nullopt;
    const auto first = operands_of(rewriter_.source(joined->parts[0]), Arithmetic::Subtract);
    const auto second = operands_of(rewriter_.source(joined->parts[1]), Arithmetic::Add);
    if (!first) return std::nullopt;
    for (const auto& [a, cos] : factors_of((*first)[0])) {
      for (const auto& [b, sin] : factors_of((*first)[1])) {
        std::optional<Rotation> rotation = as_pairs(a, b);
        if (!rotation || 2 * width_of(cos) != rotation->width) continue;
        for (const auto& [straight, crossed] : either_order(second)) {
          if (!is_product(straight, b, cos) || !is_product(crossed, a, sin)) continue;
          rotation->cos = cos;
          rotation->sin = sin;
          rotation->writes_neighbours = joined->interleaves;
          return rotation;
        }
      }
    }
    return std::nullopt;
  }

  // view_as_real(view_as_complex(x in pairs) * turns), flattened again.
  std::optional<Rotation> as_complex_product(const Node& node) {
    if (!rewriter_.only_reshapes(&node) || !is_in_pairs(node.inputs[0], result_of(node))) return {};
    const Node* real = rewriter_.source(node.inputs[0]);
    if (!calls(real, {"aten::view_as_real"})) return std::nullopt;
    for (const auto& [numbers, turns] : factors_of(real->inputs[0])) {
      const Node* complex = rewriter_.source(numbers);
      if (!calls(complex, {"aten::view_as_complex"})) continue;
      const Operand x = unpaired(complex->inputs[0]);
      if (!x.is_value() || rewriter_.dtype_of(turns) != kComplexFloat) continue;
      if (2 * width_of(turns) != width_of(x)) continue;
      const Shape shape = rewriter_.shape_of(turns);
      return Rotation{x,
                      rewriter_.add("aten::real", {turns}, shape, kFloat),
                      rewriter_.add("aten::imag", {turns}, shape, kFloat),
                      width_of(x),
                      true,
                      true};
    }
    return std::nullopt;
  }

  // The leading features rotated, joined with the rest.
  std::optional<Rotation> as_partial(const Node& node) const {
    const std::optional<Joined> joined = as_joined(&node);
    const Node* call = joined ? rewriter_.sole_source(joined->parts[0]) : nullptr;
    if (call == nullptr || joined->interleaves || !call->is("rush::_rotate")) return std::nullopt;

    const std::optional<Part> leading = part_of(call->input("self"));
    const std::optional<Part> rest = part_of(joined->parts[1]);
    if (!leading || !rest || !is_same_value(leading->whole, rest->whole)) return std::nullopt;
    if (leading->start != 0 || leading->step != 1 || rest->step != 1) return std::nullopt;
    if (rest->start != leading->count) return std::nullopt;
    return Rotation{leading->whole,
                    call->input("cos"),
                    call->input("sin"),
                    call->input("width").literal.to_int(),
                    call->input("reads_neighbours").literal.to_bool(),
                    call->input("writes_neighbours").literal.to_bool()};
  }

  PatternRewriter& rewriter_;
};

}  // namespace

void recognise_rotary(Graph& graph) {
  if (!has_call(graph, {"aten::neg", "aten::negative", "aten::sub", "aten::subtract",
                        "aten::view_as_complex"}))
    return;
  PatternRewriter rewriter(graph);
  RotaryFinder finder(rewriter);
  rewriter.replace_each([&](const Node& node) { return finder.rewrite(node); });
}

}  // namespace rush
