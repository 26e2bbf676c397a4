#pragma once

#include <deque>
#include <optional>
#include <string>
#include <tuple>
#include <variant>

#include <rushlight/detail/optimizer_fields.h>

namespace rush::detail {

/// Refers to one member of an optimizer's options or state. Its name is its key in a checkpoint.
struct OptimizerField {
  template <class T>
  OptimizerField(const char* name, T& value) : name(name), value(&value) {}
  template <class T>
  OptimizerField(const char* name, Option<T>& option)
      : name(name), value(&option.value), given(&option.given) {}

  const char* name;
  std::variant<double*, bool*, int64_t*, std::tuple<double, double>*, std::optional<int64_t>*,
               std::optional<std::string>*, Tensor*, std::deque<Tensor>*>
      value;
  /// Null in a state.
  Given* given = nullptr;
};

/// Refuses a negative option, and NaN.
void check_not_negative(const char* name, double value);

}  // namespace rush::detail
