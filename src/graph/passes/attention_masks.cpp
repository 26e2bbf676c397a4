#include "graph/passes/attention_masks.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "graph/interpreter.h"

namespace rush {
namespace {

// These bound the time that one mask can take.
constexpr int kMostFills = 4;
constexpr size_t kMostEvaluatedNodes = 48;
constexpr double kMostEvaluatedElements = 1 << 22;

// Lists the nodes that compute a small constant from nothing, each after those that it needs.
class Derivation {
 public:
  explicit Derivation(const PatternRewriter& rewriter) : rewriter_(rewriter) {}

  bool add(const Operand& operand) {
    if (!visited_.insert(operand.value).second) return true;
    const Node* node = rewriter_.source(operand);
    double elements = 1;
    for (const Size& size : rewriter_.shape_of(operand)) {
      elements *= static_cast<double>(size.constant().value_or(INT64_MAX));
    }
    bool is_known = node != nullptr && elements <= kMostEvaluatedElements &&
                    visited_.size() <= kMostEvaluatedNodes;
    if (!is_known) return false;
    for_each_use(*node,
                 [&](ValueId value) { is_known = is_known && add(Operand::of_value(value)); });
    nodes.push_back(*node);
    return is_known;
  }

  std::vector<Node> nodes;

 private:
  const PatternRewriter& rewriter_;
  std::unordered_set<ValueId> visited_;
};

// Undefined if it cannot be had.
TensorBase evaluated(const PatternRewriter& rewriter, const Operand& operand) try {
  Derivation derivation(rewriter);
  if (!rewriter.is_constant(operand) || !derivation.add(operand)) return {};
  return interpret({derivation.nodes, {}, {}, operand}, {}, {}).front().to_tensor();
} catch (const Error&) {
  // The nodes stay, and report the fault when they are folded.
  return {};
}

}  // namespace

std::optional<Fill> as_fill(const PatternRewriter& rewriter, const Node* node) {
  const auto with = [&](size_t kept, size_t condition, size_t value,
                        bool fills_where) -> std::optional<Fill> {
    const std::optional<double> number = rewriter.uniform_value(node->inputs[value]);
    if (!number || !(*number < 0) || rewriter.dtype_of(node->inputs[condition]) != kBool) return {};
    return Fill{node->inputs[kept], node->inputs[condition], fills_where, *number};
  };
  if (calls(node, {"aten::masked_fill"})) return with(0, 1, 2, true);
  if (!calls(node, {"aten::where"}) || node->inputs.size() != 3) return std::nullopt;
  const std::optional<Fill> fill = with(1, 0, 2, false);
  return fill ? fill : with(2, 0, 1, true);
}

std::optional<MaskReader::Visibility> MaskReader::visibility_of(const Operand& mask) {
  const Operand small = unexpanded(mask);
  std::optional<Visibility> found =
      rewriter_.dtype_of(mask) == kBool ? Visibility{small, -HUGE_VAL, {}} : from_fills(small, 0);
  const std::optional<Contents> contents = contents_of(found ? found->visible : small);
  if (!contents) return found;
  if (!found) {
    found = {rewriter_.add_pointwise("aten::eq.Scalar", {small, literal(0)}, kBool),
             contents->penalty,
             {}};
  }
  found->facts = contents->facts;
  return found;
}

bool MaskReader::is_finite(const Operand& mask) const {
  Operand rest = unexpanded(mask);
  for (int i = 0; i < kMostFills; ++i) {
    const std::optional<Fill> fill = as_fill(rewriter_, rewriter_.source(rest));
    if (!fill || std::isinf(static_cast<float>(fill->value))) break;
    rest = fill->kept;
  }
  return rewriter_.uniform_value(rest) == 0;
}

Operand MaskReader::unexpanded(Operand mask) const {
  for (int i = 0; i < kMostFills; ++i) {
    const Node* node = rewriter_.source(mask);
    const bool adds_leading_one = calls(node, {"aten::unsqueeze"}) &&
                                  dimension_in(node->inputs[1], rewriter_.rank_of(mask)) == 0;
    if (!adds_leading_one && !calls(node, {"aten::expand", "aten::contiguous"})) break;
    mask = node->inputs[0];
  }
  return mask;
}

std::optional<MaskReader::Visibility> MaskReader::from_fills(const Operand& mask, int depth) {
  const std::optional<Fill> fill = as_fill(rewriter_, rewriter_.source(mask));
  if (!fill || fill->value > kAbsorbsScores || depth == kMostFills) return std::nullopt;
  const bool is_first = rewriter_.uniform_value(fill->kept) == 0;
  const std::optional<Visibility> earlier =
      is_first ? std::nullopt : from_fills(fill->kept, depth + 1);
  if (!is_first && (!earlier || earlier->penalty != fill->value)) return std::nullopt;
  Operand visible = fill->fills_where ? negated(fill->condition) : fill->condition;
  if (earlier) {
    visible = rewriter_.add_pointwise("aten::logical_and", {earlier->visible, visible}, kBool);
  }
  return Visibility{unexpanded(visible), fill->value, {}};
}

Operand MaskReader::negated(const Operand& flags) {
  const Node* node = rewriter_.source(flags);
  if (calls(node, {"aten::logical_not", "aten::bitwise_not"}) &&
      rewriter_.dtype_of(node->inputs[0]) == kBool) {
    return node->inputs[0];
  }
  Operand& negation = negations_[flags.value];
  if (!negation.is_value() || rewriter_.is_written(flags) || rewriter_.has_failed()) {
    negation = rewriter_.add_like("aten::logical_not", {flags});
  }
  return negation;
}

std::optional<MaskReader::Contents> MaskReader::contents_of(const Operand& mask) {
  const auto [known, is_new] = contents_.try_emplace(mask.value);
  if (!is_new) return known->second;
  const TensorBase tensor = evaluated(rewriter_, mask);
  if (!tensor.defined() || tensor.device() != kCPU || tensor.dim() < 2) return std::nullopt;
  const int64_t rows = tensor.size(-2);
  const int64_t keys = tensor.size(-1);
  const bool is_bool = tensor.dtype() == kBool;
  if (tensor.numel() != rows * keys || (!is_bool && tensor.dtype() != kFloat)) return std::nullopt;

  // A single row or key may stand for many.
  Contents contents{-HUGE_VAL, {true, rows > 1 && keys > 1, false}};
  Facts& facts = contents.facts;
  const int64_t row_stride = tensor.stride(-2);
  const int64_t key_stride = tensor.stride(-1);
  const void* const data = tensor.data_ptr();
  for (int64_t row = 0; row < rows; ++row) {
    bool sees_any = false;
    for (int64_t key = 0; key < keys; ++key) {
      const int64_t at = row * row_stride + key * key_stride;
      const double added = is_bool ? (static_cast<const bool*>(data)[at] ? 0 : -HUGE_VAL)
                                   : static_cast<const float*>(data)[at];
      const bool sees = added == 0;
      if (!sees && std::exchange(facts.hides_nothing, false)) contents.penalty = added;
      if (!sees && (added != contents.penalty || added > kAbsorbsScores)) return std::nullopt;
      facts.is_causal &= sees == (key <= row);
      sees_any |= sees;
    }
    facts.may_be_blind |= !sees_any;
  }
  return known->second = contents;
}

}  // namespace rush
