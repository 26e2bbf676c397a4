#include <algorithm>
#include <cmath>

#include "graph/passes/attention_masks.h"
#include "graph/passes/transformer_passes.h"

namespace rush {
namespace {

// How many scales, transposes and repeats may lie before an operand.
constexpr int kMostSteps = 6;

// An operand of attention is `tensor`, permuted by `order`, times `factor`.
struct Origin {
  Operand tensor;
  DimVector order;
  double factor = 1;
  bool was_repeated = false;
};

class AttentionSimplifier {
 public:
  explicit AttentionSimplifier(PatternRewriter& rewriter) : rewriter_(rewriter), masks_(rewriter) {}

  Operand rewrite(const Node& node) {
    if (!node.is("aten::scaled_dot_product_attention")) return {};
    Node call = node;
    const bool took_operands = take_over_operands(call);
    const bool took_mask = take_over_mask(call);
    if (!took_operands && !took_mask) return {};
    const Operand result = result_of(node);
    return rewriter_.add(call.op->full_name(), call.inputs, rewriter_.shape_of(result),
                         rewriter_.dtype_of(result));
  }

 private:
  // What `operand` repeats each place of along `dim`, or None.
  Operand unrepeated(const Operand& operand, int64_t dim) {
    Shape shape = rewriter_.shape_of(operand);
    const Node* node = rewriter_.source(operand);
    if (node != nullptr && node->is("aten::repeat_interleave.self_int")) {
      const bool fits = dimension_in(node->input("dim"), shape.size()) == dim &&
                        literal_number(node->input("repeats")) >= 1;
      return fits ? node->inputs[0] : Operand();
    }
    if (!rewriter_.only_reshapes(node)) return {};
    for (int i = 0; i < kMostSteps && rewriter_.only_reshapes(node); ++i) {
      node = rewriter_.source(node->inputs[0]);
    }
    if (!calls(node, {"aten::expand"})) return {};
    // The expansion is from [..., heads, 1, ...] to [..., heads, repeats, ...].
    Shape expanded = rewriter_.shape_of(result_of(*node));
    if (expanded.size() != shape.size() + 1) return {};
    const int64_t heads = expanded[dim].constant().value_or(0);
    const int64_t repeats = expanded[dim + 1].constant().value_or(0);
    const int64_t all = shape[dim].constant().value_or(0);
    if (heads < 1 || repeats < 1 || all % heads != 0 || all / heads != repeats) return {};
    expanded[dim + 1] = 1;
    if (expanded != rewriter_.shape_of(node->inputs[0])) return {};
    expanded.erase(expanded.begin() + dim + 1);
    shape[dim] = heads;
    return expanded == shape ? rewriter_.reshaped(node->inputs[0], shape) : Operand();
  }

  // As far back as there is something to gain.
  Origin origin_of(const Operand& operand, bool may_scale, bool may_repeat) {
    Origin best{operand, identity_order(rewriter_.rank_of(operand))};
    Origin at = best;
    for (int i = 0; i < kMostSteps; ++i) {
      const Node* node = rewriter_.source(at.tensor);
      const auto scaled = may_scale ? rewriter_.as_scaled(node) : std::nullopt;
      const Operand shared = may_repeat ? unrepeated(at.tensor, at.order.end()[-3]) : Operand();
      if (const std::optional<DimVector> order = rewriter_.permutation_of(node)) {
        for (int64_t& dim : at.order) dim = (*order)[dim];
        at.tensor = node->inputs[0];
      } else if (scaled) {
        best = at = {scaled->tensor, at.order, at.factor * scaled->factor, at.was_repeated};
      } else if (shared.is_value()) {
        best = at = {shared, at.order, at.factor, true};
      } else if (calls(node, {"aten::contiguous", "aten::clone"})) {
        at.tensor = node->inputs[0];
      } else {
        break;
      }
    }
    return best;
  }

  bool take_over_operands(Node& call) {
    const Shape query = rewriter_.shape_of(call.input("query"));
    const std::optional<int64_t> width = query.empty() ? std::nullopt : query.back().constant();
    std::optional<double> scale = literal_number(call.input("scale"));
    if (call.input("scale").is_none() && width > 0) scale = 1 / std::sqrt(*width);
    // Only heads that match the query's, or divide them, can be grouped: others are broadcast.
    const auto has_all_heads = [&](std::string_view name) {
      const Shape shape = rewriter_.shape_of(call.input(name));
      return query.size() >= 3 && shape.size() >= 3 && shape.end()[-3] == query.end()[-3];
    };
    const bool may_group = has_all_heads("key") && has_all_heads("value");

    bool changed = false;
    for (const std::string_view name : {"query", "key", "value"}) {
      Operand& operand = call.input(name);
      const Origin origin =
          origin_of(operand, scale && name != "value", may_group && name != "query");
      if (is_same_value(origin.tensor, operand)) continue;
      if (origin.factor != 1) {
        if (!std::isnormal(static_cast<float>(*scale * origin.factor))) continue;
        call.input("scale") = literal(*scale *= origin.factor);
      }
      if (origin.was_repeated) call.input("enable_gqa") = literal(true);
      operand = rewriter_.permuted(origin.tensor, origin.order);
      changed = true;
    }
    return changed;
  }

  bool take_over_mask(Node& call) {
    Operand& mask = call.input("attn_mask");
    Operand& query = call.input("query");
    if (!mask.is_value() || literal_number(call.input("is_causal")) != 0) return false;
    const std::optional<MaskReader::Visibility> seen = masks_.visibility_of(mask);
    if (!seen) return false;
    if (seen->facts.hides_nothing || seen->facts.is_causal) {
      mask = Operand();
      call.input("is_causal") = literal(!seen->facts.hides_nothing);
      return true;
    }
    if (rewriter_.dtype_of(mask) == kBool) return false;

    mask = rewriter_.with_rank(seen->visible, rewriter_.rank_of(query));
    if (seen->facts.may_be_blind && std::isfinite(static_cast<float>(seen->penalty))) {
      // A row of equal finite scores weighs all keys alike, as does a query of zeros that sees all.
      Shape rows = rewriter_.shape_of(mask);
      rows.back() = 1;
      const Operand sees =
          rewriter_.add("aten::any.dim", {mask, literal(-1), literal(true)}, rows, kBool);
      query = rewriter_.add_pointwise("aten::mul.Tensor", {query, sees}, rewriter_.dtype_of(query));
      mask = rewriter_.add_like("aten::logical_or",
                                {mask, rewriter_.add_like("aten::logical_not", {sees})});
    }
    return true;
  }

  PatternRewriter& rewriter_;
  MaskReader masks_;
};

}  // namespace

void simplify_attention(Graph& graph) {
  if (!has_call(graph, {"aten::scaled_dot_product_attention"})) return;
  PatternRewriter rewriter(graph);
  AttentionSimplifier simplifier(rewriter);
  rewriter.replace_each([&](const Node& node) { return simplifier.rewrite(node); });
}

}  // namespace rush
