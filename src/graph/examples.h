#pragma once

#include <optional>

#include "graph/graph.h"

namespace rush {

/// The node's arguments as they were at export, with meta tensors, so that a pass can try a call.
/// Empty if one of them depends on data.
std::optional<Stack> example_arguments(const Graph& graph, const Node& node);

}  // namespace rush
