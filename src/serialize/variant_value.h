// Between a `Variant` and its form in a file.
#pragma once

#include <rushlight/variant.h>

#include "io/saved_value.h"

namespace rush::serialize {

io::SavedValue to_saved(const Variant& variant);
/// Returns false for what a `Variant` cannot hold, such as a dict.
bool read_variant(const io::SavedValue& value, Variant& variant);

/// A new handle, which requires gradients if the saved tensor did.
Tensor to_tensor(const io::SavedValue& value);

}  // namespace rush::serialize
