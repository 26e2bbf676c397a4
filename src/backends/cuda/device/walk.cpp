#include "backends/cuda/device/walk.h"

#include <algorithm>
#include <cstddef>

#include <rushlight/tensor_base.h>

#include "backends/cuda/device/pack.h"

namespace rush::cuda_backend {
namespace {

// Below this many elements a second launch, for the last few, costs more than packs save.
constexpr int64_t kShortestSplitRow = 1 << 15;

// Whether every operand's rows start as packs of `width` elements need.
bool starts_suit(const StridedLayout& layout, const Walk& walk, int width) {
  for (int i = 0; i < layout.operand_count; ++i) {
    const DimVector& strides = layout.strides[i];
    if (strides[0] == 0 && i > 0) continue;
    const size_t bytes = std::min<size_t>(width * elementSize(walk.operands[i].dtype), kPackBytes);
    if (strides[0] != 1 || !is_aligned(walk.operands[i].data, bytes)) return false;
    for (int dim = 1; dim < layout.rank(); ++dim) {
      if (strides[dim] % width != 0) return false;
    }
  }
  return true;
}

WalkKind packed_kind(const StridedLayout& layout, const Walk& walk) {
  const auto suits = [&](int width) {
    return layout.sizes[0] % width == 0 && starts_suit(layout, walk, width);
  };
  // Were quads of float32 joined, each of a warp's stores would fill only halves of its sectors.
  if (elementSize(walk.operands[0].dtype) < 4 && suits(2 * kQuad)) return WalkKind::JoinedQuads;
  return suits(kQuad) ? WalkKind::Quads : WalkKind::Strided;
}

void advance(WalkOperand& operand, int64_t elements) {
  if (operand.data == nullptr) return;
  operand.data = static_cast<std::byte*>(operand.data) +
                 elements * static_cast<int64_t>(elementSize(operand.dtype));
}

void set_steps(Walk& walk, StridedLayout layout, WalkKind kind) {
  walk.kind = kind;
  if (kind != WalkKind::Strided) {
    layout.sizes[0] /= kQuad;
    for (int i = 0; i < layout.operand_count; ++i) layout.strides[i][0] *= kQuad;
  }
  walk.steps = static_cast<int32_t>(layout.numel());
  walk.offsets = OffsetMap<Walk::kMaxOperands, int32_t>(layout);
}

// One row, whose length is all that keeps it from being packed.
void walk_bulk_and_rest(StridedLayout layout, Walk& walk,
                        detail::FunctionRef<void(const Walk&)> body) {
  const int64_t rest = layout.sizes[0] % (2 * kQuad);
  layout.sizes[0] -= rest;
  set_steps(walk, layout, packed_kind(layout, walk));
  body(walk);
  for (int i = 0; i < layout.operand_count; ++i) {
    advance(walk.operands[i], layout.sizes[0] * layout.strides[i][0]);
  }
  layout.sizes[0] = rest;
  set_steps(walk, layout, WalkKind::Strided);
  body(walk);
}

}  // namespace

void for_each_walk(const StridedLayout& layout, ArrayRef<WalkOperand> operands, Packing packing,
                   detail::FunctionRef<void(const Walk&)> body) {
  for_each_piece(layout, [&](const StridedLayout& piece, const PieceStart& start) {
    Walk walk;
    for (int i = 0; i < piece.operand_count; ++i) {
      walk.operands[i] = operands[i];
      advance(walk.operands[i], start.offsets[i]);
      walk.repeats[i] = piece.strides[i][0] == 0;
    }
    const bool packs = packing == Packing::WherePossible;
    const WalkKind kind = packs ? packed_kind(piece, walk) : WalkKind::Strided;
    if (packs && kind == WalkKind::Strided && piece.rank() == 1 &&
        piece.sizes[0] >= kShortestSplitRow && starts_suit(piece, walk, kQuad)) {
      return walk_bulk_and_rest(piece, walk, body);
    }
    set_steps(walk, piece, kind);
    body(walk);
  });
}

void for_each_walk(ArrayRef<const TensorBase*> tensors, Packing packing,
                   detail::FunctionRef<void(const Walk&)> body) {
  WalkOperand operands[Walk::kMaxOperands];
  for (size_t i = 0; i < tensors.size(); ++i) {
    operands[i] = {tensors[i]->data_ptr(), tensors[i]->dtype()};
  }
  for_each_walk(layout_of(tensors[0]->sizes(), tensors, DimOrder::Memory),
                {&operands[0], tensors.size()}, packing, body);
}

}  // namespace rush::cuda_backend
