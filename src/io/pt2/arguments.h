// Checks a node's arguments and results against its operator's schema.
#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace rush::io::pt2 {

/// What a node passes for each argument of a schema.
class Arguments {
 public:
  explicit Arguments(const Schema& schema) : schema_(schema), given_(schema.arguments.size()) {}

  /// With no name, it is the next in order.
  void add(std::string_view name, Operand operand);
  /// One operand for each argument, with defaults filled in. Throws if one has the wrong type.
  std::vector<Operand> complete(const Graph& graph) &&;

 private:
  const Schema& schema_;
  std::vector<std::optional<Operand>> given_;
  size_t position_ = 0;
};

/// Also drops the None that stands for no result.
void check_results(const Graph& graph, const Schema& schema, std::vector<ValueId>& results);

/// A checked call that the archive implies.
Node implied_call(const Graph& graph, std::string_view full_name, std::vector<Operand> operands);

}  // namespace rush::io::pt2
