#pragma once

// Nodes that run nested graphs. A body is closed: it has values of its own, and one input for each
// of the node's. Those are the carried ones, then the sliced ones, and then those that every call
// shares. A node's results share memory with nothing else.

#include <rushlight/detail/function_ref.h>

#include "graph/graph.h"

namespace rush {

/// Runs the first body if the first input is true, and else the second.
extern const Operator kCond;
/// While the first body gives true, the second gives the next carried values.
extern const Operator kWhileLoop;
/// The body sees one row of each sliced input, and gives the next carried values and a row of each
/// further result.
extern const Operator kScan;
/// A scan that carries nothing.
extern const Operator kMap;
/// A scan whose carried values start as the first rows, and are also its results.
extern const Operator kAssociativeScan;

using BodyRunner = detail::FunctionRef<Stack(const Graph& body, const Stack& inputs)>;

Stack run_control_flow(const Node& node, Stack arguments, BodyRunner run_body);

/// Throws unless the bodies take and give as many values as the node needs.
void check_bodies_fit(const Node& node);

}  // namespace rush
