#pragma once

#include <deque>
#include <optional>
#include <string_view>
#include <vector>

#include <rushlight/detail/function_ref.h>

#include "graph/constants.h"

namespace rush {

/// Rebuilds a graph's nodes in one sweep. A pass looks at each node and at what came before it,
/// and emits replacements. What it leaves unused stays for `remove_dead_code`.
class Rewriter {
 public:
  explicit Rewriter(Graph& graph);

  /// `rewrite` returns true if it has replaced or dropped the node. Otherwise the node is kept,
  /// with any change that `rewrite` made to it. It is not shown control flow, or calls of a user's
  /// kernels.
  void run(detail::FunctionRef<bool(Node&)> rewrite);

  const Aliases& aliases() const { return aliases_; }
  bool is_constant(const Operand& operand) const { return constants_.contains(operand); }
  bool is_used(ValueId value) const { return value != kNoValue && facts_[value].uses > 0; }
  /// What is known of a tensor; null for any other operand. Adding a value invalidates it.
  const ValueInfo* tensor_info(const Operand& operand) const;

  /// The node that defines `operand`, or null.
  const Node* producer(const Operand& operand) const;
  /// The same, if it calls `full_name` and may merge into the current node: nothing else uses its
  /// result, and no write could come between the two.
  const Node* fusable_producer(const Operand& operand, std::string_view full_name) const;

  /// Whether something that an earlier node read or gave may have been written since.
  bool is_stale(const Node& node) const;

  /// Adds a call with one result. Trailing arguments that have defaults may be left out.
  Operand emit(std::string_view full_name, std::vector<Operand> inputs);
  /// Adds `node` in place of the current one, whose first result it defines.
  void emit_replacement(Node node);
  /// Makes all later uses of `value` use `replacement`.
  void replace(ValueId value, ValueId replacement);

 private:
  struct Facts {
    const Node* producer = nullptr;
    int64_t uses = 0;
    ValueId replacement = kNoValue;
    /// How many writes came before its definition.
    int64_t writes_before = 0;
  };

  void keep(Node node);
  void apply_replacement(ValueId& value) const;

  Graph& graph_;
  Aliases aliases_;
  Constants constants_;
  std::vector<Facts> facts_;
  // A deque, so that producers stay where they are.
  std::deque<Node> emitted_;
  const Node* current_ = nullptr;
  int64_t writes_ = 0;
};

/// A call with no outputs yet. Trailing arguments that have defaults may be left out.
Node make_node(std::string_view full_name, std::vector<Operand> inputs);

/// Whether a user gave one of these a kernel, which a rewrite of their callers would bypass.
bool any_user_kernel(std::initializer_list<std::string_view> full_names);

inline Operand literal(IValue value) { return Operand::of_literal(std::move(value)); }

/// The value of a literal real number, also of one that is wrapped as a tensor.
std::optional<double> literal_number(const Operand& operand);

}  // namespace rush
