#pragma once

// The stacks that a block's threads wait on. They all run on the host thread that drives the
// device.

#include "cuda/simulator/controls.h"
#include "cuda/simulator/machine/pages.h"

namespace rush::simulator {

/// Where a fiber, or the host thread's own stack, goes on.
struct Continuation {
  void* registers[5];
};

/// All fibers' stacks.
extern const Range fiber_stacks;

/// Memory in `fiber_stacks` that is no fiber's stack, for the running kernel's parameters.
void* parameter_space();

/// Saves where the caller is in `from`, and returns once another fiber switches to that.
void switch_fiber(Continuation& from, Continuation& to);

/// The same, but goes to the start of `entry`, on a stack of its own. `index` is below
/// `kMostBlockThreads`, and each is used once.
void start_fiber(Continuation& from, int index, void (*entry)());

}  // namespace rush::simulator
