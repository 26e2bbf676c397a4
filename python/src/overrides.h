#pragma once

// `__rushlight_function__`, by which an argument's class takes over a call.

#include "call_arguments.h"

namespace rush::python {

/// What the arguments' classes make of a call of `function`; null if none of them overrides
/// functions. Plain tensors and numbers cost one comparison of types each. If all of them decline,
/// a binary operator gives `NotImplemented`, and anything else throws.
nb::object call_overrides(nb::handle function, bool is_operator, const CallArguments& arguments);

}  // namespace rush::python
