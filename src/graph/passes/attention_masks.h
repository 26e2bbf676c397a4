#pragma once

#include "graph/passes/pattern_rewriter.h"

namespace rush {

/// Adding this, or anything lower, to a score leaves nothing of the score in float32.
inline constexpr double kAbsorbsScores = -1e30;

/// `masked_fill` or `where`, with one number for the chosen elements.
struct Fill {
  /// What the other elements come from.
  Operand kept;
  Operand condition;
  /// The value of `condition` that chooses an element.
  bool fills_where = true;
  double value = 0;
};

/// A fill with a negative number.
std::optional<Fill> as_fill(const PatternRewriter& rewriter, const Node* node);

/// Works out what attention masks hide. Masks are bool, or are added to the scores.
class MaskReader {
 public:
  explicit MaskReader(PatternRewriter& rewriter) : rewriter_(rewriter) {}

  /// What is known of a mask that follows from no weight and no input.
  struct Facts {
    bool hides_nothing = false;
    bool is_causal = false;
    /// Whether a row may hide all keys.
    bool may_be_blind = true;
  };

  struct Visibility {
    /// A bool mask.
    Operand visible;
    /// What the original adds to a hidden score: `kAbsorbsScores` or less.
    double penalty = 0;
    Facts facts;
  };

  /// Empty if the mask may do more than hide keys.
  std::optional<Visibility> visibility_of(const Operand& mask);

  /// Whether no element of an additive mask can be minus infinity.
  bool is_finite(const Operand& mask) const;

 private:
  // A mask's elements, if they are at hand and of only two kinds.
  struct Contents {
    double penalty = 0;
    Facts facts;
  };

  Operand unexpanded(Operand mask) const;
  std::optional<Visibility> from_fills(const Operand& mask, int depth);
  Operand negated(const Operand& flags);
  std::optional<Contents> contents_of(const Operand& mask);

  PatternRewriter& rewriter_;
  // Layers share their masks.
  std::unordered_map<ValueId, std::optional<Contents>> contents_;
  std::unordered_map<ValueId, Operand> negations_;
};

}  // namespace rush
