// Shows a graph, as a listing or as a drawing.
#pragma once

#include <string>
#include <unordered_map>

#include "graph/graph.h"

namespace rush::cli {

/// Weights whose values are at hand. Passes record no sizes for those that they derive.
using KnownWeights = std::unordered_map<ValueId, IValue>;

/// A line for each node, with nested graphs indented.
std::string list_graph(const Graph& graph, const KnownWeights& weights = {});

/// In Graphviz's DOT language, with sizes on the edges and nested graphs as clusters.
std::string draw_graph(const Graph& graph, const KnownWeights& weights = {});

}  // namespace rush::cli
