#pragma once

// Where a forward call was made, for anomaly detection.

#include <string>

namespace rush::autograd {

/// The calling thread's stack, a line for each frame.
std::string describe_call_site();

/// For a host language with a stack of its own. Where `source` returns nothing, the native stack is
/// used.
void set_call_site_source(std::string (*source)());

}  // namespace rush::autograd
