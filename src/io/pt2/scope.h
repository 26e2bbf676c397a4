// The names in one graph of an archive, and the arguments that use them.
#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "io/pt2/values.h"

namespace rush::io::pt2 {

/// A nested graph reuses the outer one's names for other things, so it has a scope of its own.
class Scope {
 public:
  Scope(const Json& json, Graph& graph, Unsupported& unsupported)
      : records_(json, unsupported), graph_(graph) {}

  /// What an argument such as {"as_tensor": {"name": "x"}} or {"as_ints": [1, 2]} stands for.
  Operand operand(const Json& argument) const;
  /// The items of a list, or else the one operand.
  std::vector<Operand> operands(const Json& argument) const;
  const Operand& named(std::string_view name) const;

  /// Adds the values that an argument introduces: one, or one for each item of a list. Where it has
  /// a None or a literal, the result has `kNoValue`.
  std::vector<ValueId> define(const Json& argument);
  std::vector<ValueId> define_all(const std::vector<Json>& arguments);
  /// Lets the names that the arguments introduce stand for existing operands, in flattened order.
  void bind(const std::vector<Json>& arguments, const std::vector<Operand>& operands);

  const ValueRecords& records() const { return records_; }
  Graph& graph() const { return graph_; }

 private:
  void add_name(std::string_view name, Operand operand);

  ValueRecords records_;
  Graph& graph_;
  std::unordered_map<std::string_view, Operand> operands_;
};

}  // namespace rush::io::pt2
