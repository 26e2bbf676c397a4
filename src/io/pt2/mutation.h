// Puts back the writes that run_decompositions() turns into results.
#pragma once

#include <vector>

#include "io/pt2/scope.h"

namespace rush::io::pt2 {

/// Reads `auto_functionalized`, in either version: appends copies of the tensors that `call.op`
/// writes to, and then the call on those.
void read_functionalised_call(Node call, const Json& json, Scope& scope);

/// An output that is the new contents of a buffer or an input.
struct Update {
  Operand destination;
  Operand source;
};

/// Appends nodes that copy each source, as if all at once.
void append_updates(Graph& graph, std::vector<Update> updates);

}  // namespace rush::io::pt2
