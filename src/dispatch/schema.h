#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dispatch/ivalue.h"

namespace rush {

struct ArgumentType {
  /// `SymInt` is `Int`: eager code has no symbolic integers.
  enum class Base {
    Tensor,
    Scalar,
    Bool,
    Int,
    Float,
    String,
    Dtype,
    Device,
    Layout,
    MemoryFormat,
    Generator,
  };

  Base base = Base::Tensor;
  bool is_list = false;
  bool is_optional = false;
  /// `Tensor?[]`.
  bool has_optional_items = false;
  /// The 2 of `int[2]`, to which a single number expands; else 0.
  int usual_length = 0;
};

/// An argument or a result.
struct Argument {
  std::string name;
  ArgumentType type;
  std::optional<IValue> default_value;
  bool keyword_only = false;
  /// The `a` of `Tensor(a)`: an argument and a result with one letter may share memory. Else 0.
  char alias_set = 0;
  /// `Tensor(a!)`.
  bool is_written = false;

  /// Turns `value` into what this argument takes, as Python callers expect: a number into a
  /// wrapped tensor, an int into a float or a list. Throws a `TypeError` if it cannot.
  void coerce(IValue& value) const;
};

/// An operator's signature, in ATen's notation:
/// `aten::add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor`.
struct Schema {
  /// "aten::add".
  std::string name;
  /// "Tensor"; empty for the default overload.
  std::string overload;
  std::vector<Argument> arguments;
  std::vector<Argument> returns;

  /// Throws a `ValueError` if `text` is no schema.
  static Schema parse(std::string_view text);

  std::optional<size_t> find_argument(std::string_view name) const;
  bool writes_arguments() const;
};

/// "Tensor?[]", "int[2]".
std::string describe(const ArgumentType& type);

}  // namespace rush
