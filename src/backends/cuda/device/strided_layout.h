#pragma once

// How several operands step through the same elements, worked out on the host.

#include <cstdint>

#include <rushlight/dim_vector.h>

namespace rush {
class TensorBase;
}

namespace rush::cuda_backend {

/// Dimensions are innermost first. There is at least one, and no other has size 1.
struct StridedLayout {
  static constexpr int kMaxOperands = 6;
  /// The most dimensions that `fits_32_bits` allows.
  static constexpr int kMaxNarrowRank = 8;

  int rank() const { return static_cast<int>(sizes.size()); }
  int64_t numel() const;
  /// Whether the operand's elements are consecutive, in this layout's order.
  bool is_dense(int operand) const;
  /// Whether the rank, the count of elements and every offset suit an `OffsetMap` of `int32_t`.
  bool fits_32_bits() const;

  int operand_count = 0;
  DimVector sizes;
  /// In elements.
  DimVector strides[kMaxOperands];
};

enum class DimOrder : uint8_t {
  /// An index counts elements as in a contiguous tensor of these sizes.
  Logical,
  /// Dimensions are sorted by the first operand's strides, so that its accesses coalesce.
  Memory,
};

/// Drops dimensions of size 1 and joins those that every operand steps through as one. `sizes`,
/// and each operand's `strides`, are outermost first as in a tensor.
StridedLayout merge_dims(IntArrayRef sizes, ArrayRef<IntArrayRef> strides,
                         DimOrder order = DimOrder::Logical);

/// The same for tensors that broadcast to `sizes`.
StridedLayout layout_of(IntArrayRef sizes, ArrayRef<const TensorBase*> tensors,
                        DimOrder order = DimOrder::Logical);

/// The strides of an operand once it is broadcast to `rank` dimensions: 0 where it has size 1.
DimVector broadcast_strides(IntArrayRef sizes, IntArrayRef strides, size_t rank);

/// Where a piece begins in each operand, in elements.
struct PieceStart {
  int64_t offsets[StridedLayout::kMaxOperands] = {};
};

/// The second half of `layout`, along the dimension that most keeps it from fitting 32 bits, and
/// where that begins. `layout` becomes the first half.
StridedLayout split_off_half(StridedLayout& layout, PieceStart& start);

/// Calls `body(piece, start)` for pieces that fit 32 bits, nearly always just one and none if the
/// layout is empty. A kernel whose elements are independent thus needs no 64-bit instance.
template <class Body>
void for_each_piece(const StridedLayout& layout, const Body& body, const PieceStart& start = {}) {
  if (layout.numel() == 0) return;
  if (layout.fits_32_bits()) return body(layout, start);
  StridedLayout first = layout;
  PieceStart second_start = start;
  const StridedLayout second = split_off_half(first, second_start);
  for_each_piece(first, body, start);
  for_each_piece(second, body, second_start);
}

}  // namespace rush::cuda_backend
