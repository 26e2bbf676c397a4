#pragma once

// Where a forward call was made, for anomaly detection.

#include <string>

namespace rush::autograd {

/// The calling thread's stack, a line for each frame.
std::string describe_call_site();

/// For a host language with a stack of its own. Where `source` returns nothing, the native stack is
/// used.
void set_call_site_source(std::string (*source)());

/// While it lives, this thread describes no call site. The host's source may wait for the host's
/// lock, which must not happen under one of ours.
class NoCallSites {
 public:
  NoCallSites();
  NoCallSites(const NoCallSites&) = delete;
  NoCallSites& operator=(const NoCallSites&) = delete;
  ~NoCallSites();
};

}  // namespace rush::autograd
