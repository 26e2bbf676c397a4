// torch.vmap is exported as calls that open and close a region, whose nodes see one row each.
#pragma once

#include <string_view>

#include "graph/graph.h"

namespace rush::io::pt2 {

/// One of those calls, by its target in the archive; else null. They cannot run.
const Operator* find_vmap_marker(std::string_view target);

/// Turns each region into a loop over the rows. The graph's nested graphs must be summarised.
void vmaps_to_loops(Graph& graph);

}  // namespace rush::io::pt2
