#pragma once

// Passes for graphs that keep state from run to run, as a decoder does.

#include "graph/graph.h"

namespace rush {

/// Where a run begins by setting a counter among the weights, lets its readers take the values that
/// it was given, and writes it once, at the end. The counters of a decoder's layers, which are all
/// set alike, then leave one computation of the positions.
void forward_counters(Graph& graph);

/// Where attention over a cache has a mask that compares the keys' numbers with positions, gives it
/// the positions instead. The mask, which is as long as the cache, is then never made.
void bound_attention(Graph& graph);

}  // namespace rush
