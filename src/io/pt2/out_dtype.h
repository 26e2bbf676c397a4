// `out_dtype`, with which a quantized graph asks for a product in a wider type than its factors'.
#pragma once

#include "io/pt2/scope.h"

namespace rush::io::pt2 {

/// Appends casts of the tensors to a type that holds them and the result, the call of `call.op` on
/// those, and a cast of its result.
void read_widened_call(Node call, const Json& json, Scope& scope);

}  // namespace rush::io::pt2
