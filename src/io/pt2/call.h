// How the exported module was called in Python: the names and nesting of arguments and results.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/pt2/pytree.h"

namespace rush::io::pt2 {

/// A leaf is a tensor, number or constant among the flattened arguments or results.
class CallSignature {
 public:
  explicit CallSignature(const Json& graph_module);

  /// The leaf's name in `forward`, if it is a whole argument.
  std::optional<std::string> argument_name(size_t leaf) const;
  /// The keys that lead to a result, such as "logits", if it is in any keyed container.
  std::optional<std::string> result_name(size_t leaf) const;

  size_t argument_count() const { return arguments_.size(); }
  size_t result_count() const { return results_.size(); }

  /// The argument leaf that a guard means by the path after `L`.
  std::optional<size_t> find_leaf(const std::vector<std::string>& path) const;

 private:
  std::optional<size_t> find_exactly(const std::vector<std::string>& path) const;

  /// Each starts with the argument's name, which is empty if the archive does not have it.
  std::vector<Path> arguments_;
  std::vector<Path> results_;
};

}  // namespace rush::io::pt2
