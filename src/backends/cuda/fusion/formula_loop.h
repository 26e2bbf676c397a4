#pragma once

#include <string_view>

#include "dispatch/loop_fuser.h"

namespace rush::cuda_backend {

/// What a pointwise launch or a copy does to one element.
struct FormulaLoop : Loop {
  struct Argument {
    /// Which of the loop's inputs it is, unless it is `number`.
    std::optional<size_t> input;
    /// What an input is converted to on its way to the compute type.
    ScalarType promoted = ScalarType::Undefined;
    Scalar number;
  };

  /// Such as "rush::formulas::Add". A copy has none, and no arguments.
  std::string_view formula;
  /// Float32, float64 or int64.
  ScalarType computed = kFloat;
  std::vector<Argument> arguments;
};

/// Null unless a fused kernel can do what the launch does.
std::unique_ptr<const FormulaLoop> formula_loop_of(const Launch& launch);

}  // namespace rush::cuda_backend
