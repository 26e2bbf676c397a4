#pragma once

#include "backends/vulkan/linalg/matrices.h"

namespace rush::vulkan_backend {

/// The Q of a QR factorisation, as LAPACK stores it: the product of I - factor v v^T, where each
/// v has a 1 on the diagonal of `vectors`, and below it a column of those.
struct Reflectors {
  /// Leaves R on and above the diagonal of a working copy.
  static Reflectors factor(const View& matrices);

  /// Multiplies a working copy from the left.
  void apply(const View& target, bool is_transposed = false) const;
  /// The first columns of Q.
  View columns(int64_t count) const;

  View vectors;
  View factors;
};

}  // namespace rush::vulkan_backend
