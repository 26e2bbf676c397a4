#pragma once

#include <rushlight/array_ref.h>

#include "dispatch/layouts.h"

namespace rush {

struct LayoutChoice {
  /// What the producer writes.
  StorageLayout written;
  /// All layouts that the value is kept in. Each of the others takes one conversion.
  LayoutSet kept;
};

/// The choice with the fewest conversions that leaves each consumer a layout that it accepts. None
/// of the sets is empty.
LayoutChoice choose_layouts_of_value(LayoutSet offered, ArrayRef<LayoutSet> accepted,
                                     bool prefers_textures);

/// The best of a set that is not empty.
StorageLayout preferred_layout(LayoutSet layouts, bool prefers_textures);

}  // namespace rush
