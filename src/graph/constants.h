#pragma once

#include <vector>

#include "graph/aliases.h"

namespace rush {

/// Which values are the same in every run: unwritten weights, and what follows from those alone.
class Constants {
 public:
  /// Knows the weights. Show it the nodes in order with `add`.
  Constants(const Graph& graph, const Aliases& aliases);

  /// Returns whether the node's results are constant.
  bool add(const Node& node);

  bool contains(ValueId value) const {
    return static_cast<size_t>(value) < constant_.size() && constant_[value];
  }
  /// Literals are constant.
  bool contains(const Operand& operand) const;

 private:
  const Aliases& aliases_;
  std::vector<bool> constant_;
};

}  // namespace rush
