#include <algorithm>
#include <limits>

#include "graph/passes/pattern_rewriter.h"
#include "graph/passes/state_passes.h"

namespace rush {
namespace {

// How many nodes of a mask are looked at, which bounds the time for any graph.
constexpr int kMostNodes = 64;

// The first and the last key that each query sees: int64 tensors with one column, or None.
struct Bounds {
  Operand first;
  Operand last;
};

Shape without_leading_ones(Shape shape) {
  shape.erase(shape.begin(), std::find_if(shape.begin(), shape.end(),
                                          [](const Size& size) { return size.constant() != 1; }));
  return shape;
}

// Reads a bool mask over `keys` keys.
class BoundsReader {
 public:
  BoundsReader(PatternRewriter& rewriter, Size keys)
      : rewriter_(rewriter), keys_(std::move(keys)) {}

  std::optional<Bounds> read(const Operand& mask) {
    const Node* node = next_source(mask);
    if (node == nullptr || rewriter_.dtype_of(mask) != kBool) return std::nullopt;
    if (is_all_true(*node)) return Bounds{};
    if (calls(node, {"aten::expand"}) || keeps_places(node)) return read(node->inputs[0]);
    if (calls(node, {"aten::__and__", "aten::bitwise_and", "aten::logical_and"})) {
      const std::optional<Bounds> a = read(node->inputs[0]);
      const std::optional<Bounds> b = a ? read(node->inputs[1]) : std::nullopt;
      if (!b) return std::nullopt;
      return Bounds{tighter("aten::maximum", a->first, b->first),
                    tighter("aten::minimum", a->last, b->last)};
    }
    return node->is("aten::slice.Tensor") ? read_slice(*node) : read_comparison(*node);
  }

 private:
  const Node* next_source(const Operand& operand) {
    return ++nodes_ <= kMostNodes ? rewriter_.source(operand) : nullptr;
  }

  static bool is_all_true(const Node& node) {
    return calls(&node, {"aten::ones", "aten::new_ones"}) ||
           (calls(&node, {"aten::full", "aten::new_full"}) &&
            literal_number(node.input("fill_value")) == 1);
  }

  // Whether the node's result broadcasts just as its first argument does.
  bool keeps_places(const Node* node) const {
    return rewriter_.only_reshapes(node) &&
           without_leading_ones(rewriter_.shape_of(node->inputs[0])) ==
               without_leading_ones(rewriter_.shape_of(result_of(*node)));
  }

  // Whether `operand` is a row with the number of each key.
  bool numbers_the_keys(const Operand& operand) {
    if (rewriter_.dtype_of(operand) != kLong) return false;
    if (without_leading_ones(rewriter_.shape_of(operand)) != Shape{keys_}) return false;
    const Node* node = next_source(operand);
    if (calls(node, {"aten::arange"})) {
      const auto is = [&](std::string_view argument, double number) {
        return !node->op->schema().find_argument(argument) ||
               literal_number(node->input(argument)) == number;
      };
      return is("start", 0) && is("step", 1);
    }
    const std::optional<OperandPair> sum = operands_of(node, Arithmetic::Add);
    return (keeps_places(node) || (sum && literal_number((*sum)[1]) == 0)) &&
           numbers_the_keys(node->inputs[0]);
  }

  bool is_column(const Operand& operand) const {
    const Shape shape = rewriter_.shape_of(operand);
    return rewriter_.dtype_of(operand) == kLong && (shape.empty() || shape.back() == 1);
  }

  // One more or less than `bound`, which first moves away from where that would wrap around.
  Operand moved(const Operand& bound, int64_t step) {
    constexpr int64_t kFar = std::numeric_limits<int64_t>::max() / 2;
    const Operand near = rewriter_.add_like("aten::clamp", {bound, literal(-kFar), literal(kFar)});
    return rewriter_.add_like("aten::add.Scalar", {near, literal(step)});
  }

  std::optional<Bounds> read_comparison(const Node& node) {
    const bool is_less = node.is("aten::le.Tensor") || node.is("aten::lt.Tensor");
    if (!is_less && !node.is("aten::ge.Tensor") && !node.is("aten::gt.Tensor")) return std::nullopt;
    const bool is_strict = node.is("aten::lt.Tensor") || node.is("aten::gt.Tensor");
    for (const size_t side : {0, 1}) {
      const Operand& bound = node.inputs[1 - side];
      if (!is_column(bound) || !numbers_the_keys(node.inputs[side])) continue;
      if (is_less == (side == 0)) return Bounds{.last = is_strict ? moved(bound, -1) : bound};
      return Bounds{.first = is_strict ? moved(bound, 1) : bound};
    }
    return std::nullopt;
  }

  // Some of the mask's rows, as when only the last token's result is needed.
  std::optional<Bounds> read_slice(const Node& node) {
    Shape whole = rewriter_.shape_of(node.inputs[0]);
    Shape part = rewriter_.shape_of(result_of(node));
    const std::optional<int64_t> dim = dimension_in(node.input("dim"), whole.size());
    if (!dim || *dim + 1 == std::ssize(whole) || part.size() != whole.size()) return std::nullopt;
    std::optional<Bounds> bounds = read(node.inputs[0]);
    if (!bounds) return std::nullopt;
    whole.back() = part.back() = 1;
    for (Operand* bound : {&bounds->first, &bounds->last}) {
      if (bound->is_none()) continue;
      if (rewriter_.rank_of(*bound) > whole.size()) return std::nullopt;
      std::vector<Operand> arguments = node.inputs;
      arguments[0] = rewriter_.expanded(*bound, whole);
      *bound = rewriter_.add("aten::slice.Tensor", std::move(arguments), part, kLong);
    }
    return bounds;
  }

  Operand tighter(std::string_view choice, const Operand& a, const Operand& b) {
    if (a.is_none() || b.is_none()) return a.is_none() ? b : a;
    return rewriter_.add_pointwise(choice, {a, b}, kLong);
  }

  PatternRewriter& rewriter_;
  Size keys_;
  int nodes_ = 0;
};

Operand bounded(PatternRewriter& rewriter, const Node& node) {
  if (!node.is("aten::scaled_dot_product_attention")) return {};
  const Operand& key = node.input("key");
  const Operand& mask = node.input("attn_mask");
  const Shape key_shape = rewriter.shape_of(key);
  // Without a cache the mask is no larger than the work. One of three dimensions would change the
  // result's layout.
  if (!rewriter.is_written(key) || key_shape.size() < 2 || rewriter.rank_of(mask) == 3) return {};
  if (literal_number(node.input("is_causal")) != 0 ||
      literal_number(node.input("dropout_p")) != 0) {
    return {};
  }
  const std::optional<Bounds> bounds = BoundsReader(rewriter, key_shape.end()[-2]).read(mask);
  const size_t rank = rewriter.rank_of(result_of(node));
  if (!bounds || std::max(rewriter.rank_of(bounds->first), rewriter.rank_of(bounds->last)) > rank) {
    return {};
  }
  return rewriter.add("rush::_attend_between",
                      {node.input("query"), key, node.input("value"), bounds->first, bounds->last,
                       node.input("scale"), node.input("enable_gqa")},
                      rewriter.shape_of(result_of(node)), rewriter.dtype_of(result_of(node)));
}

}  // namespace

void bound_attention(Graph& graph) {
  PatternRewriter rewriter(graph);
  rewriter.replace_each([&](const Node& node) { return bounded(rewriter, node); });
}

}  // namespace rush
