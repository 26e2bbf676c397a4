#pragma once

#include "runtime/plan.h"

namespace rush {

/// Gives each buffer of the arena an offset by its lifetime, and each constant one of its own. Sets
/// the sizes of both areas, and drops the buffers that no step uses any more.
void plan_memory(Plan& plan);

}  // namespace rush
