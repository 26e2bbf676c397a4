#pragma once

#include "graph/graph.h"

namespace rush {

/// Throws unless every value is defined once, before its uses, and every node fits its schema.
void verify(const Graph& graph);

}  // namespace rush
