#pragma once

// How the threads of a kernel share the elements of operands that broadcast together. The host
// plans a `Walk`, and each thread finds its part with a class of share.cuh.

#include <cstdint>

#include <rushlight/detail/function_ref.h>
#include <rushlight/scalar_type.h>

#include "backends/cuda/device/offset_map.h"

namespace rush::cuda_backend {

/// The elements of a pack: 16 bytes of float32. Two packs of a half type are joined to fill as
/// many.
inline constexpr int kQuad = 4;

struct WalkOperand {
  /// Null for an operand that is absent.
  void* data = nullptr;
  ScalarType dtype = kFloat;
};

enum class WalkKind : uint8_t {
  /// A step is an element. It takes any strides.
  Strided,
  /// A step is a quad. In each operand that is aligned and consecutive, or one element repeated.
  Quads,
  /// The same holds for pairs of quads.
  JoinedQuads,
};

struct Walk {
  static constexpr int kMaxOperands = 5;

  WalkOperand operands[kMaxOperands];
  /// Whether the operand stays at one element along a row.
  bool repeats[kMaxOperands] = {};
  WalkKind kind = WalkKind::Strided;
  int32_t steps = 0;
  /// Of the first element of each step.
  OffsetMap<kMaxOperands, int32_t> offsets;
};

enum class Packing : bool { Never, WherePossible };

/// Calls `body` with walks that together cover `layout`: nearly always one. The first operand is
/// the one that is written.
void for_each_walk(const StridedLayout& layout, ArrayRef<WalkOperand> operands, Packing packing,
                   detail::FunctionRef<void(const Walk&)> body);

/// The same for tensors on the device that broadcast to the first.
void for_each_walk(ArrayRef<const TensorBase*> tensors, Packing packing,
                   detail::FunctionRef<void(const Walk&)> body);

}  // namespace rush::cuda_backend
