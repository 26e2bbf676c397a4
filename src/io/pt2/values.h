// What an archive records of each tensor and number in a graph.
#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>

#include "core/check.h"
#include "core/text.h"
#include "graph/graph.h"
#include "io/json.h"

namespace rush::io::pt2 {

/// Holds back the refusal of something that we lack, such as a complex dtype. If operators are
/// missing too, the list of those is what the user needs to see.
class Unsupported {
 public:
  template <class Body>
  void defer(const Body& body) {
    try {
      body();
    } catch (const NotImplementedError& error) {
      if (!first_) first_ = error;
    }
  }
  /// Other errors pass on, and gain their context from the caller.
  template <class Body>
  void defer_in_node(std::string_view name, const Body& body) {
    const bool is_first = !first_;
    defer(body);
    if (is_first && first_) first_->add_context("node " + quoted(name));
  }
  void throw_if_any() const {
    if (first_) throw NotImplementedError(*first_);
  }

 private:
  std::optional<NotImplementedError> first_;
};

/// The records of one graph; a nested graph has its own.
class ValueRecords {
 public:
  ValueRecords(const Json& graph, Unsupported& unsupported);

  ValueInfo tensor(std::string_view name);
  ValueInfo number(std::string_view name);
  /// What a number was at the example inputs.
  std::optional<Scalar> example_number(std::string_view name) const;

 private:
  struct Number {
    Json record;
    ScalarType dtype;
  };

  SymExpr expression(const Json& record);

  Unsupported& unsupported_;
  std::unordered_map<std::string_view, Json> tensors_;
  std::unordered_map<std::string_view, Number> numbers_;
  /// A model repeats a few expressions thousands of times.
  std::unordered_map<std::string_view, SymExpr> parsed_;
};

/// The value of a member named as_int, as_float or as_bool.
std::optional<Scalar> read_number(const Json& member);

}  // namespace rush::io::pt2
