// Writes the JSON that describes a program of fixed sizes.
#pragma once

#include <string>

#include "graph/program.h"

namespace rush::io::pt2 {

/// The graph has no nested ones, and each of its values is a tensor with example sizes. The names
/// of values and nodes are Python identifiers.
std::string program_text(const Graph& graph, ArrayRef<Weight> weights);

}  // namespace rush::io::pt2
