#pragma once

#include "backends/cpu/attention/attend.h"

namespace rush::cpu {

/// Leaves out the keys before the first that any query sees and after the last: the part of a cache
/// that is still empty, or that a sliding window has passed.
void drop_hidden_keys(AttentionProblem& problem);

}  // namespace rush::cpu
