// A backward sweep finds the values of which all users want the same window. A forward one then
// computes just that window of each, beside the whole value, which is left as dead code.

#include <algorithm>

#include "graph/passes/pattern_rewriter.h"
#include "graph/passes/transformer_passes.h"

namespace rush {
namespace {

// Consecutive places along one dimension.
struct Window {
  int64_t dim = 0;
  // It is negative, and counts from the end, only if the dimension's size varies.
  int64_t start = 0;
  int64_t length = 0;

  bool operator==(const Window&) const = default;
};

// For each input of a node, the window that it needs, or else all of it.
using InputWindows = std::vector<std::optional<Window>>;

// Which windows of its inputs give a window of a node's result.
class WindowRules {
 public:
  explicit WindowRules(const PatternRewriter& rewriter) : rewriter_(rewriter) {}

  // For a select, or a slice that leaves something out.
  std::optional<Window> taken_by(const Node& node) const {
    const bool selects = node.is("aten::select.int");
    if (!selects && !node.is("aten::narrow") &&
        !(node.is("aten::slice.Tensor") && literal_number(node.input("step")) == 1)) {
      return std::nullopt;
    }
    const Shape shape = rewriter_.shape_of(node.inputs[0]);
    const Shape result = rewriter_.shape_of(result_of(node));
    const std::optional<int64_t> dim = dimension_in(node.inputs[1], shape.size());
    if (!dim || !node.inputs[2].is_literal() || (!selects && result.size() != shape.size()))
      return {};
    Window window{*dim, node.inputs[2].is_none() ? 0 : node.inputs[2].literal.to_int(),
                  selects ? 1 : result[*dim].constant().value_or(0)};
    const std::optional<int64_t> size = shape[*dim].constant();
    if (!size) {
      // It may be as small as 1, and a slice would then be shorter than it was at export.
      const bool is_at_an_end = window.length == 1 && (window.start == 0 || window.start == -1);
      return is_at_an_end && shape[*dim].example > 0 ? std::optional(window) : std::nullopt;
    }
    if (window.start < 0) window.start += *size;
    const bool is_inside = window.start >= 0 && window.start <= *size - window.length;
    return is_inside && window.length > 0 && window.length < *size ? std::optional(window)
                                                                   : std::nullopt;
  }

  std::optional<InputWindows> needed_for(const Node& node, const Window& window) const {
    const Shape shape = rewriter_.shape_of(result_of(node));
    const auto rank = static_cast<int64_t>(shape.size());
    const int64_t from_end = rank - window.dim;
    if (node.has_bodies() || node.inputs.empty()) return std::nullopt;
    const auto first_at = [&](int64_t dim) {
      InputWindows windows(node.inputs.size());
      windows[0] = Window{dim, window.start, window.length};
      return windows;
    };

    if (const std::optional<DimVector> order = rewriter_.permutation_of(&node)) {
      return first_at((*order)[window.dim]);
    }
    if (rewriter_.only_reshapes(&node)) {
      const std::optional<int64_t> dim =
          same_dimension(shape, window.dim, rewriter_.shape_of(node.inputs[0]));
      return dim ? std::optional(first_at(*dim)) : std::nullopt;
    }
    if (node.op->traits.pointwise || (node.is("rush::_rotate") && from_end > 1)) {
      return broadcast(node, window, identity_order(node.inputs.size()));
    }
    if (node.is("aten::scaled_dot_product_attention") && from_end == 2) {
      if (!is_unmasked(node) && window.start != 0 && !is_last_of_square(node, window)) return {};
      return broadcast(node, window, {0, 3});
    }
    const std::optional<int64_t> mixed = mixed_dimensions(node);
    return mixed && from_end > *mixed ? std::optional(first_at(window.dim)) : std::nullopt;
  }

  static bool is_unmasked(const Node& attention) {
    return literal_number(attention.input("is_causal")) == 0;
  }

 private:
  // Under a causal mask, that query sees all keys.
  bool is_last_of_square(const Node& attention, const Window& window) const {
    const Shape query = rewriter_.shape_of(attention.input("query"));
    const Shape key = rewriter_.shape_of(attention.input("key"));
    return query.size() >= 2 && key.size() >= 2 && query.end()[-2] == key.end()[-2] &&
           (window.start == -1 || query.end()[-2] == window.start + 1);
  }

  // For a node that keeps the leading dimensions of its first argument apart, how many others its
  // result has.
  std::optional<int64_t> mixed_dimensions(const Node& node) const {
    const size_t rank = rewriter_.rank_of(node.inputs[0]);
    if (rank != rewriter_.rank_of(result_of(node))) return std::nullopt;
    if (rewriter_.only_casts(&node)) return 0;
    if (node.is("aten::linear") && rewriter_.rank_of(node.input("bias")) <= 1) return 1;
    if (calls(&node, {"aten::matmul", "aten::mm"}) && rewriter_.rank_of(node.inputs[1]) == 2)
      return 1;
    if (calls(&node, {"aten::layer_norm", "aten::native_layer_norm", "aten::rms_norm"}) &&
        node.inputs[1].is_literal()) {
      return node.inputs[1].literal.to_int_list().size();
    }
    if (calls(&node,
              {"aten::softmax", "aten::_softmax", "aten::log_softmax", "aten::_log_softmax"})) {
      if (const auto dim = dimension_in(node.inputs[1], rank)) return rank - *dim;
    }
    return std::nullopt;
  }

  // The inputs at `places` broadcast to the result.
  std::optional<InputWindows> broadcast(const Node& node, const Window& window,
                                        IntArrayRef places) const {
    const Shape result = rewriter_.shape_of(result_of(node));
    InputWindows windows(node.inputs.size());
    bool any = false;
    for (const int64_t place : places) {
      const Shape shape = rewriter_.shape_of(node.inputs[place]);
      const int64_t dim = window.dim + static_cast<int64_t>(shape.size() - result.size());
      if (!node.inputs[place].items.empty()) return std::nullopt;
      if (dim < 0 || shape[dim] == 1) continue;
      if (shape[dim] != result[window.dim]) return std::nullopt;
      windows[place] = Window{dim, window.start, window.length};
      any = true;
    }
    return any ? std::optional(windows) : std::nullopt;
  }

  // Whether two runs of sizes surely have the same product.
  static bool hold_as_many(Shape a, Shape b) {
    const auto take_constants = [](Shape& shape) {
      double product = 1;
      for (const Size& size : shape) product *= static_cast<double>(size.constant().value_or(1));
      std::erase_if(shape, [](const Size& size) { return size.constant().has_value(); });
      return product;
    };
    return take_constants(a) == take_constants(b) && a == b;
  }

  // The dimension of `before` that a reshape to `after` leaves as it is, as `dim`.
  static std::optional<int64_t> same_dimension(const Shape& after, int64_t dim,
                                               const Shape& before) {
    for (auto size = before.begin(); size != before.end(); ++size) {
      if (*size == after[dim] &&
          hold_as_many({before.begin(), size}, {after.begin(), after.begin() + dim})) {
        return size - before.begin();
      }
    }
    return std::nullopt;
  }

  const PatternRewriter& rewriter_;
};

class Narrower {
 public:
  explicit Narrower(Graph& graph)
      : rewriter_(graph), rules_(rewriter_), demands_(graph.values.size()) {
    for (const Operand& output : graph.outputs) demand(output, std::nullopt);
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) pass_back(*node);
  }

  void run() {
    if (!finds_work_) return;
    rewriter_.replace_each([&](const Node& node) {
      const std::optional<Window> taken = rules_.taken_by(node);
      if (!taken) narrow(node);
      const Operand part = taken ? narrowed(node.inputs[0]) : Operand();
      if (!part.is_value() || !node.is("aten::select.int")) return part;
      return rewriter_.add("aten::select.int", {part, literal(taken->dim), literal(0)},
                           rewriter_.shape_of(result_of(node)), rewriter_.dtype_of(part));
    });
  }

 private:
  struct Demand {
    bool is_used = false;
    // Set while all users want this and no more.
    std::optional<Window> window;
    // Set if the value can be computed in that window alone.
    InputWindows inputs;
    ValueId narrowed = kNoValue;
  };

  void demand(const Operand& operand, const std::optional<Window>& window) {
    for_each_use(operand, [&](ValueId value) {
      Demand& known = demands_[value];
      known.window =
          std::exchange(known.is_used, true) && known.window != window ? std::nullopt : window;
    });
  }

  bool is_free(const Node& node) const {
    const ValueId result = result_of(node).value;
    const Aliases& aliases = rewriter_.aliases();
    return result != kNoValue && !has_effects(node) && !aliases.touches_written(node) &&
           !aliases.is_observed(result) &&
           std::none_of(node.outputs.begin() + 1, node.outputs.end(), [&](ValueId other) {
             return other != kNoValue && demands_[other].is_used;
           });
  }

  void pass_back(const Node& node) {
    InputWindows windows(node.inputs.size());
    if (is_free(node)) {
      Demand& own = demands_[node.outputs[0]];
      if (const std::optional<Window> taken = rules_.taken_by(node)) {
        windows[0] = taken;
      } else if (auto needed = own.window ? rules_.needed_for(node, *own.window) : std::nullopt) {
        windows = own.inputs = *std::move(needed);
        finds_work_ |= aliased_operand(node, 0) == nullptr;
      }
    }
    for (size_t i = 0; i < windows.size(); ++i) demand(node.inputs[i], windows[i]);
  }

  // The window of `operand` that its users want, if that was computed alone; else None.
  Operand narrowed(const Operand& operand) const {
    const bool is_old = static_cast<size_t>(operand.value) < demands_.size();
    return is_old && demands_[operand.value].narrowed != kNoValue
               ? Operand::of_value(demands_[operand.value].narrowed)
               : Operand();
  }

  void narrow(const Node& node) {
    Demand& own = demands_[node.outputs[0]];
    if (own.inputs.empty()) return;
    // A view of something whole saves nothing, and its user can slice it.
    const bool is_view = rewriter_.only_reshapes(&node) || rewriter_.permutation_of(&node);
    if (is_view && !narrowed(node.inputs[0]).is_value()) return;

    Node call = node;
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      const std::optional<Window>& window = own.inputs[i];
      if (!window) continue;
      const Operand ready = narrowed(call.inputs[i]);
      call.inputs[i] = ready.is_value() ? ready
                                        : rewriter_.sliced(call.inputs[i], window->dim,
                                                           window->start, window->length);
    }
    Shape shape = rewriter_.shape_of(result_of(node));
    shape[own.window->dim] = own.window->length;
    const bool reshapes =
        rewriter_.only_reshapes(&node) && !calls(&node, {"aten::contiguous", "aten::clone"});
    const Operand result = reshapes ? rewriter_.reshaped(call.inputs[0], shape)
                                    : add_in_shape(std::move(call), shape, *own.window);
    if (!rewriter_.has_failed()) own.narrowed = result.value;
  }

  Operand add_in_shape(Node call, const Shape& shape, const Window& window) {
    const ScalarType dtype = rewriter_.dtype_of(result_of(call));
    if (call.is("aten::scaled_dot_product_attention") && window.start != 0) {
      call.input("is_causal") = literal(false);
    }
    // It takes the same first arguments, and has only the result that is used.
    const std::string_view name =
        call.is("aten::native_layer_norm") ? "aten::layer_norm" : call.op->full_name();
    return rewriter_.add(name, std::move(call.inputs), shape, dtype);
  }

  PatternRewriter rewriter_;
  WindowRules rules_;
  std::vector<Demand> demands_;
  bool finds_work_ = false;
};

}  // namespace

void skip_unused_rows(Graph& graph) {
  if (has_call(graph, {"aten::select", "aten::slice", "aten::narrow"})) Narrower(graph).run();
}

}  // namespace rush
