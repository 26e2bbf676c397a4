#pragma once

#include <span>
#include <string_view>

namespace rush::testing {

/// Hands any bytes to one parser. It may throw a `rush::Error`, and do nothing worse.
struct FuzzTarget {
  std::string_view name;
  void (*read)(std::string_view input);
  /// Whether the input is mostly JSON, which gets further if whole values are changed.
  bool is_json = false;
};

std::span<const FuzzTarget> fuzz_targets();

/// Returns whether the input was accepted. Aborts if the message of a refusal is not safe to print.
bool fuzz_once(const FuzzTarget& target, std::string_view input);

}  // namespace rush::testing
