// Expressions over the sizes that an exported program leaves open, such as 2*s0 + 1.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ops/number/arithmetic.h"

namespace rush {

/// The values that symbols have in one run. A model has a handful, so this is a plain list.
class SymbolValues {
 public:
  std::optional<int64_t> find(std::string_view name) const;
  void set(std::string_view name, int64_t value);

 private:
  std::vector<std::pair<std::string, int64_t>> values_;
};

/// An immutable expression, cheap to copy. The default is the integer 0.
class SymExpr {
 public:
  SymExpr() = default;
  SymExpr(int64_t value) : integer_(value) {}  // Implicit: most sizes are plain numbers.

  static SymExpr number(const Scalar& value);
  static SymExpr symbol(std::string name);
  /// Refuses a wrong number of operands, and an expression too large to evaluate quickly.
  static SymExpr apply(SymOp op, std::vector<SymExpr> operands);

  /// The value, if this is a plain integer.
  std::optional<int64_t> constant() const {
    return node_ ? std::nullopt : std::optional<int64_t>(integer_);
  }
  /// The name, if this is a lone symbol.
  std::optional<std::string_view> symbol_name() const;
  /// Each symbol once, in order of appearance.
  std::vector<std::string> symbols() const;

  /// Empty if the result depends on a symbol that has no value.
  std::optional<Scalar> evaluate(const SymbolValues& values) const;

  /// Makes this equal `value` by binding its one unbound symbol, in which it must be linear.
  /// With no symbol unbound, only compares. False, with nothing bound, if that cannot be done.
  bool solve(int64_t value, SymbolValues& values) const;

  /// Python's notation.
  std::string str() const;

  /// Compares structure: s0 + 1 differs from 1 + s0.
  bool operator==(const SymExpr& other) const;

 private:
  struct Node;
  explicit SymExpr(std::shared_ptr<const Node> node) : node_(std::move(node)) {}
  std::string str_within(int precedence) const;

  std::shared_ptr<const Node> node_;  // Null for a plain integer.
  int64_t integer_ = 0;
};

// Guards speak of the inputs themselves, through the symbols below, which the runtime binds.
// `input_index` counts the inputs that a caller passes, in flattened order.
std::string size_symbol(int64_t input_index, int64_t dim);
std::string stride_symbol(int64_t input_index, int64_t dim);
/// The value of an input that is a Python int or bool.
std::string value_symbol(int64_t input_index);

}  // namespace rush
