// From the product with the values, this walks back through the softmax to the product of queries
// and keys, and notes what is done to the scores on the way. That becomes one additive mask, which
// `simplify_attention` may then make cheaper.

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "graph/passes/attention_masks.h"
#include "graph/passes/batched_product.h"
#include "graph/passes/transformer_passes.h"

namespace rush {
namespace {

// How many nodes may lie between the softmax and either product.
constexpr int kMostSteps = 10;
// A fill with this or less is taken to lie far below all scores, as the usual -1e9 is meant to.
constexpr double kHidesScores = -1e8;

Shape batch_of(Shape shape) {
  checked_dimension(1, shape.size());
  shape.erase(shape.end() - 2, shape.end());
  return shape;
}

// Something done to the scores with a tensor.
struct Edit {
  enum class Kind : uint8_t { Multiply, Divide, Add, Fill };

  Kind kind;
  Operand operand;
  // The leading sizes of the scores there.
  Shape batch;
  // What an addend has been multiplied by when it reaches the softmax, or what a fill has become.
  double amount = 1;
  bool fills_where = true;
};

struct Scores {
  BatchedProduct product;
  Shape batch;
  double scale = 1;
  // In the order in which they are made.
  std::vector<Edit> edits;
};

struct Softmax {
  Operand scores;
  int64_t uses_of_scores = 1;
  // Whether a row that is all -inf gives zeros, and not NaN.
  bool is_safe = false;
};

bool is_identity(IntArrayRef order) { return std::is_sorted(order.begin(), order.end()); }

class AttentionMatcher {
 public:
  // The operands have `dtype`. Casts on the way may be to that or to float32.
  AttentionMatcher(const PatternRewriter& rewriter, ScalarType dtype)
      : rewriter_(rewriter), dtype_(dtype) {}

  std::optional<Softmax> softmax_before(Operand weights) const {
    for (int i = 0; i < kMostSteps && is_wide_enough(weights); ++i) {
      const Node* node = rewriter_.sole_source(weights);
      if (is_softmax(node)) return Softmax{node->inputs[0], 1, node->is("aten::_safe_softmax")};
      if (const Operand scores = safe_softmax_input(node); scores.is_value()) {
        return Softmax{scores, 2, true};
      }
      if (!keeps_matrices(node)) break;
      weights = node->inputs[0];
    }
    return std::nullopt;
  }

  // `gain` is what `operand` is multiplied by before the softmax, and `uses` how many of the nodes
  // that were matched so far use it.
  std::optional<Scores> scores_of(const Operand& operand, double gain, int64_t uses,
                                  int steps) const {
    const Node* node = rewriter_.uses_of(operand) == uses ? rewriter_.source(operand) : nullptr;
    const Shape shape = rewriter_.shape_of(operand);
    if (node == nullptr || steps == kMostSteps || shape.size() < 2 || !is_wide_enough(operand)) {
      return std::nullopt;
    }
    if (std::optional<Scores> scores = as_product(*node, gain)) return scores;
    if (keeps_matrices(node)) return scores_of(node->inputs[0], gain, 1, steps + 1);
    if (const auto scaled = rewriter_.as_scaled(node); scaled && scaled->factor > 0) {
      return scores_of(scaled->tensor, gain * scaled->factor, 1, steps + 1);
    }
    // Python's `sum` starts from 0, as does a bias that a model may leave out.
    const auto sum = operands_of(node, Arithmetic::Add);
    if (sum && literal_number((*sum)[1]) == 0) return scores_of((*sum)[0], gain, 1, steps + 1);
    const auto difference = operands_of(node, Arithmetic::Subtract);
    if (difference && steps == 0 && is_row_maximum((*difference)[1], (*difference)[0])) {
      return scores_of((*difference)[0], gain, 2, steps + 1);
    }

    for (const auto& [before, edit] : edits_by(*node, gain)) {
      if (rewriter_.shape_of(before) != shape) continue;
      std::optional<Scores> scores = scores_of(before, gain, 1, steps + 1);
      if (scores) scores->edits.push_back(edit);
      if (scores) return scores;
    }
    return std::nullopt;
  }

 private:
  bool is_wide_enough(const Operand& operand) const {
    return rewriter_.dtype_of(operand) == dtype_ || rewriter_.dtype_of(operand) == kFloat;
  }

  bool is_along_rows(const Node& node) const {
    const size_t rank = rewriter_.rank_of(node.inputs[0]);
    return dimension_in(node.inputs[1], rank) == static_cast<int64_t>(rank) - 1;
  }

  bool is_softmax(const Node* node) const {
    return calls(node, {"aten::softmax", "aten::_softmax", "aten::_safe_softmax"}) &&
           is_along_rows(*node);
  }

  bool is_row_maximum(Operand operand, const Operand& scores) const {
    const Node* node = rewriter_.source(operand);
    if (calls(node, {"aten::detach", "aten::alias"})) {
      operand = node->inputs[0];
      node = rewriter_.source(operand);
    }
    return node != nullptr && (node->is("aten::amax") || node->is("aten::max.dim")) &&
           node->outputs[0] == operand.value && is_same_value(node->inputs[0], scores) &&
           is_along_rows(*node) && literal_number(node->input("keepdim")) == 1;
  }

  // A cast, or a reshape of the leading dimensions alone.
  bool keeps_matrices(const Node* node) const {
    if (rewriter_.only_casts(node)) return true;
    if (!rewriter_.only_reshapes(node)) return false;
    const Shape before = rewriter_.shape_of(node->inputs[0]);
    const Shape after = rewriter_.shape_of(result_of(*node));
    return before.size() >= 2 && after.size() >= 2 &&
           std::equal(before.end() - 2, before.end(), after.end() - 2);
  }

  // The first argument of the node that gives `operand`, if that calls `name`; else None.
  Operand before(const Operand& operand, std::string_view name) const {
    const Node* node = rewriter_.source(operand);
    return node != nullptr && node->is(name) ? node->inputs[0] : Operand();
  }

  // Decomposed, it is where(not any(not (x == -inf)), 0, softmax(x)). Returns x, or None.
  Operand safe_softmax_input(const Node* node) const {
    if (node == nullptr || !node->is("aten::where.self")) return {};
    const Node* softmax = rewriter_.source(node->inputs[2]);
    const Node* any = rewriter_.source(before(node->inputs[0], "aten::logical_not"));
    if (!is_softmax(softmax) || rewriter_.uniform_value(node->inputs[1]) != 0) return {};
    if (rewriter_.shape_of(result_of(*node)) != rewriter_.shape_of(node->inputs[2])) return {};
    if (any == nullptr || !any->is("aten::any.dim") || !is_along_rows(*any)) return {};
    const Node* hidden = rewriter_.source(before(any->inputs[0], "aten::logical_not"));
    const bool fits = literal_number(any->input("keepdim")) == 1 && calls(hidden, {"aten::eq"}) &&
                      literal_number(hidden->inputs[1]) == -HUGE_VAL &&
                      is_same_value(hidden->inputs[0], softmax->inputs[0]);
    return fits ? softmax->inputs[0] : Operand();
  }

  std::optional<Scores> as_product(const Node& node, double gain) const {
    const Shape batch = batch_of(rewriter_.shape_of(result_of(node)));
    for (const BatchedProduct& product : as_batched_products(rewriter_, &node)) {
      if (is_identity(product.result_order)) return Scores{product, batch, gain, {}};
    }
    if (!node.is("aten::baddbmm")) return std::nullopt;
    const std::optional<double> alpha = literal_number(node.input("alpha"));
    const std::optional<double> beta = literal_number(node.input("beta"));
    if (!alpha || !beta) return std::nullopt;
    const DimVector order = identity_order(3);
    Scores scores{{{node.inputs[1], node.inputs[2]}, {order, order}, order}, batch, gain * *alpha};
    if (*beta != 0) scores.edits.push_back({Edit::Kind::Add, node.inputs[0], batch, gain * *beta});
    return scores;
  }

  // The ways to read a node as an edit of one of its operands.
  std::vector<std::pair<Operand, Edit>> edits_by(const Node& node, double gain) const {
    const Shape batch = batch_of(rewriter_.shape_of(result_of(node)));
    std::vector<std::pair<Operand, Edit>> edits;
    const auto consider = [&](const OperandPair& operands, Edit::Kind kind, double amount) {
      const Shape shape = rewriter_.shape_of(operands[1]);
      const bool scales_rows = shape.empty() || shape.back() == 1;
      if (rewriter_.tensor_info(operands[1]) != nullptr &&
          (kind == Edit::Kind::Add || scales_rows)) {
        edits.push_back({operands[0], {kind, operands[1], batch, amount}});
      }
    };
    for (const OperandPair& terms : either_order(operands_of(&node, Arithmetic::Add))) {
      consider(terms, Edit::Kind::Add, gain);
    }
    for (const OperandPair& factors : either_order(operands_of(&node, Arithmetic::Multiply))) {
      consider(factors, Edit::Kind::Multiply, 1);
    }
    if (const auto terms = operands_of(&node, Arithmetic::Subtract)) {
      consider(*terms, Edit::Kind::Add, -gain);
    }
    if (const auto terms = operands_of(&node, Arithmetic::Divide)) {
      consider(*terms, Edit::Kind::Divide, 1);
    }
    const std::optional<Fill> fill = as_fill(rewriter_, &node);
    if (fill && fill->value * gain <= kHidesScores) {
      edits.push_back(
          {fill->kept,
           {Edit::Kind::Fill, fill->condition, batch, fill->value * gain, fill->fills_where}});
    }
    return edits;
  }

  const PatternRewriter& rewriter_;
  ScalarType dtype_;
};

// A tensor can scale the queries only before anything is added to their scores. A fill that would
// not absorb a score can become one that does only if it has nothing else to be compared with.
bool can_become_mask(const std::vector<Edit>& edits) {
  const auto scales = [](const Edit& edit) { return edit.kind < Edit::Kind::Add; };
  if (!std::is_partitioned(edits.begin(), edits.end(), scales)) return false;
  const auto mild = std::find_if(edits.begin(), edits.end(), [](const Edit& edit) {
    return edit.kind == Edit::Kind::Fill && edit.amount > kAbsorbsScores;
  });
  return mild == edits.end() || std::all_of(edits.begin(), edits.end(), [&](const Edit& edit) {
           return scales(edit) || (edit.kind == Edit::Kind::Fill && edit.amount == mild->amount);
         });
}

class AttentionWriter {
 public:
  // All operands are brought to the leading sizes `batch`.
  AttentionWriter(PatternRewriter& rewriter, MaskReader& masks, Shape batch)
      : rewriter_(rewriter), masks_(masks), batch_(std::move(batch)) {}

  // `tensor` broadcasts to matrices with the leading sizes `own`.
  Operand rebatched(const Operand& tensor, Shape own) {
    if (own == batch_ || rewriter_.rank_of(tensor) <= 2) return tensor;
    const Shape shape = rewriter_.shape_of(tensor);
    Shape wanted = batch_;
    for (Shape* sizes : {&own, &wanted}) sizes->insert(sizes->end(), shape.end() - 2, shape.end());
    return rewriter_.reshaped(rewriter_.expanded(tensor, own), wanted);
  }

  Operand attend(const Scores& scores, const Softmax& softmax, const Operand& value) {
    const auto& [operands, orders, result_order] = scores.product;
    Operand query = rebatched(rewriter_.permuted(operands[0], orders[0]), scores.batch);
    const Operand key = keys_from(rewriter_.permuted(operands[1], orders[1]), scores.batch);
    const ScalarType dtype = rewriter_.dtype_of(query);
    Operand mask;
    for (const Edit& edit : scores.edits) {
      const Operand operand = rebatched(edit.operand, edit.batch);
      if (edit.kind == Edit::Kind::Add) {
        mask = with_addend(mask, operand, edit.amount);
      } else if (edit.kind == Edit::Kind::Fill) {
        mask = with_fill(mask, operand, edit);
      } else {
        query = rewriter_.add_pointwise(
            edit.kind == Edit::Kind::Multiply ? "aten::mul.Tensor" : "aten::div.Tensor",
            {query, rewriter_.cast(operand, dtype)}, dtype);
      }
    }
    Shape shape = batch_;
    shape.push_back(rewriter_.shape_of(query).end()[-2]);
    shape.push_back(rewriter_.shape_of(value).back());
    if (mask.is_value()) mask = rewriter_.with_rank(mask, shape.size());
    const Operand attended = rewriter_.add(
        "aten::scaled_dot_product_attention",
        {query, key, value, mask, literal(0.0), literal(false), literal(scores.scale)}, shape,
        dtype);
    if (softmax.is_safe || !mask.is_value()) return attended;
    return with_blind_rows_nan(attended, mask, rewriter_.shape_of(key).end()[-2]);
  }

 private:
  Operand transposed(const Operand& tensor) {
    DimVector order = identity_order(rewriter_.rank_of(tensor));
    std::swap(order.end()[-2], order.end()[-1]);
    return rewriter_.permuted(tensor, order);
  }

  // Undoes a transpose and a reshape in the order opposite to that in which they were made.
  Operand keys_from(const Operand& factor, const Shape& own) {
    return rewriter_.permutation_of(rewriter_.source(factor)) ? rebatched(transposed(factor), own)
                                                              : transposed(rebatched(factor, own));
  }

  Operand with_addend(const Operand& mask, Operand addend, double gain) {
    addend = rewriter_.cast(addend, kFloat);
    if (gain != 1) addend = rewriter_.add_like("aten::mul.Scalar", {addend, literal(gain)});
    return mask.is_value() ? rewriter_.add_pointwise("aten::add.Tensor", {mask, addend}, kFloat)
                           : addend;
  }

  Operand with_fill(const Operand& mask, const Operand& condition, const Edit& edit) {
    const auto number = [&](double value) {
      return rewriter_.add("aten::scalar_tensor", {literal(value), literal(kFloat)}, {}, kFloat);
    };
    const double lowest = edit.amount < -FLT_MAX ? -HUGE_VAL : edit.amount;
    OperandPair choices{number(std::min(lowest, kAbsorbsScores)),
                        mask.is_value() ? mask : number(0)};
    if (!edit.fills_where) std::swap(choices[0], choices[1]);
    return rewriter_.add_pointwise("aten::where.self", {condition, choices[0], choices[1]}, kFloat);
  }

  // A plain softmax gives NaN for a row that is all -inf, where the operator gives zeros.
  Operand with_blind_rows_nan(const Operand& attended, const Operand& mask, const Size& keys) {
    if (masks_.is_finite(mask)) return attended;
    const std::optional<MaskReader::Visibility> seen = masks_.visibility_of(mask);
    if (seen && (!seen->facts.may_be_blind || std::isfinite(seen->penalty))) return attended;
    const Operand visible =
        seen ? rewriter_.with_rank(seen->visible, 2)
             : rewriter_.add_pointwise("aten::ne.Scalar", {mask, literal(-HUGE_VAL)}, kBool);
    Shape rows = rewriter_.shape_of(visible);
    rows.back() = 1;
    const auto reduced = [&](std::string_view name) {
      return rewriter_.add(name, {visible, literal(-1), literal(true)}, rows, kBool);
    };
    Operand is_sound = reduced("aten::any.dim");
    // With no key at all, the plain formula gives zeros too.
    if (keys.constant().value_or(0) == 0) {
      is_sound = rewriter_.add_like("aten::logical_or", {is_sound, reduced("aten::all.dim")});
    }
    const ScalarType dtype = rewriter_.dtype_of(attended);
    const Operand zero =
        rewriter_.add("aten::scalar_tensor", {literal(0), literal(dtype)}, {}, dtype);
    const Operand flaws = rewriter_.add_pointwise("aten::where.ScalarOther",
                                                  {is_sound, zero, literal(std::nan(""))}, dtype);
    return rewriter_.add_like("aten::add.Tensor", {attended, flaws});
  }

  PatternRewriter& rewriter_;
  MaskReader& masks_;
  Shape batch_;
};

// `last` multiplies the weights by the values.
Operand as_attention(PatternRewriter& rewriter, MaskReader& masks, const BatchedProduct& last,
                     const Shape& result) {
  const ScalarType dtype = rewriter.dtype_of(last.operands[1]);
  if (!is_identity(last.orders[0]) || (dtype != kFloat && !isReducedFloatingType(dtype))) return {};
  const AttentionMatcher matcher(rewriter, dtype);
  const std::optional<Softmax> softmax = matcher.softmax_before(last.operands[0]);
  const std::optional<Scores> scores =
      softmax ? matcher.scores_of(softmax->scores, 1, softmax->uses_of_scores, 0) : std::nullopt;
  if (!scores || !can_become_mask(scores->edits)) return {};
  const auto& [query, key] = scores->product.operands;
  if (rewriter.dtype_of(query) != dtype || rewriter.dtype_of(key) != dtype) return {};
  // Constant matrices are better packed.
  if (rewriter.rank_of(key) == 2 && rewriter.is_constant(key)) return {};

  Shape product_shape;
  for (const int64_t dim : inverse_order(last.result_order)) product_shape.push_back(result[dim]);
  const Shape own = batch_of(product_shape);
  if (own != batch_of(rewriter.shape_of(last.operands[0]))) return {};
  // Where batch and heads were flattened, it is the form with both that needs no copies.
  Shape batch = own;
  const auto consider = [&](const Shape& other) {
    if (other.size() > batch.size()) batch = other;
  };
  consider(batch_of(rewriter.shape_of(softmax->scores)));
  consider(scores->batch);
  for (const Edit& edit : scores->edits) consider(edit.batch);

  AttentionWriter writer(rewriter, masks, batch);
  const Operand value = writer.rebatched(rewriter.permuted(last.operands[1], last.orders[1]), own);
  const Operand attended = writer.attend(*scores, *softmax, value);
  return rewriter.permuted(rewriter.reshaped(attended, product_shape), last.result_order);
}

}  // namespace

void recognise_attention(Graph& graph) {
  if (!has_call(graph, {"aten::softmax", "aten::_softmax", "aten::_safe_softmax"})) return;
  if (any_user_kernel({"aten::bmm", "aten::mm", "aten::_softmax"})) return;
  PatternRewriter rewriter(graph);
  MaskReader masks(rewriter);
  rewriter.replace_each([&](const Node& node) {
    for (const BatchedProduct& product : as_batched_products(rewriter, &node)) {
      Operand result = as_attention(rewriter, masks, product, rewriter.shape_of(result_of(node)));
      if (result.is_value()) return result;
    }
    return Operand();
  });
}

}  // namespace rush
