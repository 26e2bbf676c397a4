#pragma once

// Work on a tensor that no binding holds is halved until one does. A device that has addresses
// needs none of this.

#include <array>

#include "backends/vulkan/runtime/view.h"

namespace rush::vulkan_backend {

/// If shaders cannot reach all of one of these: the dimension, counted from the end, that spans
/// most of it.
std::optional<int64_t> dim_to_split(ArrayRef<View> views);

struct Piece {
  /// A view that repeats along `dim`, as broadcasting has it, stays whole.
  View of(const View& view, int64_t dim) const;

  int64_t first;
  int64_t count;
};

/// Quads stay together.
std::array<Piece, 2> halves_of(int64_t size);

}  // namespace rush::vulkan_backend
