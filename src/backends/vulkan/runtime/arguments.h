#pragma once

// What every shader is told of its operands. shaders/include/operands.glsl has the other side.

#include "backends/vulkan/runtime/dispatch.h"

namespace rush::vulkan_backend {

struct Arguments {
  struct Operand {
    /// The offset of its first element, its `quad_dim`'s stride, and two words: its buffer's
    /// address, or its texture's shifts.
    Int4 place;
    /// Of its own dimensions. Those that it lacks have size 1.
    Int4 sizes;
    Int4 steps;
  };

  /// A dimension of the sites.
  struct alignas(16) Dim {
    int32_t strides[kMostOperands];
    int32_t size;
  };

  /// With sizes of at least 2, no more dimensions fit 31 bits.
  static constexpr size_t kMostDims = 31;

  int32_t invocations;
  int32_t parts;
  int32_t rank;
  Operand operands[kMostOperands];
  /// From the innermost on.
  Dim dims[kMostDims];

  size_t used_bytes() const { return offsetof(Arguments, dims) + rank * sizeof(Dim); }
};

/// Fills in all but the operands' places. Sites come in the order of the last output's memory.
/// Returns false if there is nothing to do.
bool describe_sites(ArrayRef<Dispatch::Operand> operands, int64_t parts, Arguments& arguments);

}  // namespace rush::vulkan_backend
