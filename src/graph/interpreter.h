#pragma once

#include <functional>

#include <rushlight/error.h>

#include "graph/graph.h"

namespace rush {

/// Sees each node, and its arguments, once it has run.
using NodeObserver = std::function<void(const Node& node, const Stack& arguments)>;

/// Runs the nodes one by one through the dispatcher, and frees each value after its last use.
Stack interpret(const Graph& graph, const Stack& inputs, const Stack& weights,
                const NodeObserver& observer = nullptr);

/// Says in `error` which node it came from.
void add_node_context(Error& error, std::string_view node_name);

}  // namespace rush
