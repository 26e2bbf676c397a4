#pragma once

#include "runtime/plan.h"

namespace rush {

/// Gives each arena buffer an offset by its lifetime, and sets the arena's size. A pointwise step
/// writes over an input that it is the last to use.
void plan_memory(Plan& plan);

}  // namespace rush
