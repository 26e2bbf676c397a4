#pragma once

#include "graph/rewriter.h"

namespace rush {

/// Whether a packed layer, with a weight of these sizes, gains much by Winograd's algorithm.
inline bool suits_winograd_well(const Rewriter& rewriter, const Node& layer, IntArrayRef sizes) {
  // From here on, Winograd's larger weights are used often enough to be worth reading.
  constexpr int64_t kLeastPixels = 400;
  constexpr int64_t kChannelUnit = 16;
  if (sizes.size() != 4 || sizes[2] != 3 || sizes[3] != 3) return false;
  if (sizes[0] % kChannelUnit != 0 || sizes[1] % kChannelUnit != 0) return false;
  for (const char* name : {"stride", "dilation"}) {
    if (layer.input(name).literal.to_int_list() != IntArrayRef{1, 1}) return false;
  }
  const IntArrayRef input =
      rewriter.producer(layer.input("packed"))->input("typical_input_size").literal.to_int_list();
  return input.size() == 4 && input[2] * input[3] >= kLeastPixels;
}

}  // namespace rush
