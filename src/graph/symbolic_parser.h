// Reads the three notations in which an archive writes expressions. All are subsets of Python:
//   sizes        FloorDiv(Symbol('s76', positive=True, integer=True), Integer(20))
//   range keys   2*s17 + 1
//   guards       (L['x'].size()[0] % 3) == 0
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/symbolic.h"

namespace rush {

/// What a guard says about an input, such as L['batch']['ids'].size()[1].
struct InputReference {
  enum class Property : uint8_t { Value, Size, Stride, StorageOffset };

  /// The argument's name, then each key, attribute or index below it: {"batch", "ids"}.
  std::vector<std::string> path;
  Property property = Property::Value;
  int64_t dim = 0;
};

/// Gives the expression that a reference stands for, or throws.
using InputResolver = std::function<SymExpr(const InputReference&)>;

/// Parses a size or a range key. Throws ValueError on anything that it does not understand.
SymExpr parse_sym_expr(std::string_view text);

/// Parses a guard, in which the only names are inputs. Throws likewise.
SymExpr parse_guard(std::string_view text, const InputResolver& resolve);

}  // namespace rush
