// Which calls a trace of fixed sizes can hold.
#pragma once

#include "dispatch/operator.h"

namespace rush::exported {

/// Whether the call only tells something that the inputs' sizes and dtypes decide.
bool tells_only_metadata(const Operator& op, const Stack& arguments);

/// Throws if what the call gives would be frozen at the example's values, or cannot be saved.
void check_traceable(const Operator& op, const Stack& arguments);

}  // namespace rush::exported
