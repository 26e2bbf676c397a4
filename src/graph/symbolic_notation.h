// How each symbolic operation is written, for the printer and the parser alike.
#pragma once

#include <span>
#include <string_view>

#include "graph/symbolic.h"

namespace rush {

enum class SymForm : uint8_t { Function, Prefix, Infix, Comparison };

struct SymNotation {
  SymOp op;
  SymForm form;
  std::string_view text;
  /// Python's order: a higher one binds tighter.
  int precedence;
  /// What sympy, torch and Python call it as a function, separated by spaces.
  std::string_view function_names;
};

std::span<const SymNotation> sym_notations();
const SymNotation& notation_of(SymOp op);

/// The operation behind a function's name: "math.floor", "torch.sym_max", "Mod".
std::optional<SymOp> find_sym_op(std::string_view name);

}  // namespace rush
