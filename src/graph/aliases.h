#pragma once

#include <vector>

#include "graph/graph.h"

namespace rush {

/// Which values may share a storage, and which storages are written. It errs on the safe side:
/// `reshape` counts as a view even where it copies. Values added to the graph later count as
/// unwritten storages of their own.
class Aliases {
 public:
  explicit Aliases(const Graph& graph);

  /// The same number for all values that may share a storage.
  ValueId group_of(ValueId value) const { return knows(value) ? groups_[value] : value; }

  bool is_written(ValueId value) const { return has(value, kWritten); }
  bool may_be_input(ValueId value) const { return has(value, kInput); }
  bool may_be_weight(ValueId value) const { return has(value, kWeight); }
  bool may_be_output(ValueId value) const { return has(value, kOutput); }
  /// Whether a node sees the strides or the storage, as `as_strided` does.
  bool is_observed(ValueId value) const { return has(value, kObserved); }

  /// Whether any value that the node takes or defines is written, there or elsewhere.
  bool touches_written(const Node& node) const;

 private:
  enum Fact : uint8_t { kWritten = 1, kInput = 2, kWeight = 4, kOutput = 8, kObserved = 16 };

  bool knows(ValueId value) const { return static_cast<size_t>(value) < groups_.size(); }
  bool has(ValueId value, Fact fact) const {
    return knows(value) && (facts_[groups_[value]] & fact) != 0;
  }
  ValueId root_of(ValueId value);
  void unite(ValueId a, ValueId b);

  std::vector<ValueId> groups_;
  std::vector<uint8_t> facts_;
};

/// The operand of `node` that its `output`th value may be a view of, or null.
const Operand* aliased_operand(const Node& node, size_t output);

bool writes_argument(const Node& node, size_t index);

/// Whether a node matters beyond its results: it writes, draws random numbers or asserts, or runs
/// a user's kernel, which might.
bool has_effects(const Node& node);

/// Records in a node what its bodies do with its inputs. Their own nodes must be up to date.
void summarise_bodies(Node& node);

}  // namespace rush
