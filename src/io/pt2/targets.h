// What the "target" of an archive's node means.
#pragma once

#include <string_view>

#include "dispatch/operator.h"
#include "io/json.h"

namespace rush::io::pt2 {

struct Target {
  enum class Kind : uint8_t {
    Call,
    /// A call with a token before its arguments and results, which only orders side effects.
    CallWithToken,
    /// A call that writes to copies of its arguments, and returns those too.
    Functionalised,
    /// A call that computes in a wider dtype than its arguments'.
    Widened,
    /// It is left out, as the library never prints.
    Print,
    /// A nested graph that runs once, and is inlined.
    Region,
    ControlFlow,
  };

  Kind kind = Kind::Call;
  /// As Python spells it, and for a call that is wrapped, the inner one: "aten.add.Tensor".
  std::string_view name;
  /// Null for a region or a print, and for what we lack.
  const Operator* op = nullptr;

  bool is_missing() const { return op == nullptr && kind != Kind::Region && kind != Kind::Print; }
};

inline constexpr std::string_view kAutocastRegion = "higher_order.wrap_with_autocast";
inline constexpr std::string_view kGradModeRegion = "higher_order.wrap_with_set_grad_enabled";

Target target_of(const Json& node);

}  // namespace rush::io::pt2
