#pragma once

#include "backends/vulkan/runtime/view.h"

namespace rush::vulkan_backend {

#include "backends/vulkan/shaders/shared/softmax_kinds.h"

/// Along the last dimension. All but the scores may be absent.
struct Softmax {
  int kind = kPlainSoftmax;
  View scores;
  /// It broadcasts.
  View mask;
  int mask_kind = kMaskAdds;
  /// It has the rows' dimensions.
  View last_column;
  /// For each row, its largest score and the logarithm of its sum relative to that.
  View statistics;
  /// It may be the scores.
  View result;

  void run() const;
};

}  // namespace rush::vulkan_backend
