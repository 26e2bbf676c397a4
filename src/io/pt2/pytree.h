// How a program's flat inputs and outputs were nested in Python.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/json.h"

namespace rush::io::pt2 {

struct PathStep {
  /// A dict's key or a field's name; in a list or a tuple, the index as text.
  std::string key;
  size_t index = 0;
  bool is_keyed = false;
};

using Path = std::vector<PathStep>;

/// The path to each leaf of a serialised tree, in flattened order. `named_tuples` gives the fields
/// of named tuples by their type.
std::vector<Path> leaf_paths(std::string_view tree_spec, const std::optional<Json>& named_tuples);

/// The keys joined with dots: "past.0.key".
std::string dotted(const Path& path);

}  // namespace rush::io::pt2
