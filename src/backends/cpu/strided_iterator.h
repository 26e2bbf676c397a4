#pragma once

// The one way in which copies, pointwise operators and reductions walk over strided memory.
// Strides and offsets count elements.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include <rushlight/tensor_base.h>

#include "core/shape.h"
#include "core/thread_pool.h"

namespace rush::cpu {

/// A tensor's elements, or any other memory described in the same way. It owns nothing.
struct StridedView {
  StridedView() = default;
  StridedView(const void* data, ScalarType dtype, IntArrayRef sizes, IntArrayRef strides)
      : data(static_cast<std::byte*>(const_cast<void*>(data))),
        dtype(dtype),
        sizes(sizes),
        strides(strides) {}
  StridedView(const TensorBase& tensor)
      : StridedView(tensor.data_ptr(), tensor.dtype(), tensor.sizes(), tensor.strides()) {}

  std::byte* at(int64_t offset) const {
    return data + offset * static_cast<int64_t>(elementSize(dtype));
  }

  std::byte* data = nullptr;
  ScalarType dtype = ScalarType::Undefined;
  IntArrayRef sizes;
  IntArrayRef strides;
};

/// An output and three inputs.
inline constexpr size_t kMaxOperands = 4;

/// One loop of a nest, and how far a step of it moves each operand.
struct Axis {
  int64_t size;
  std::array<int64_t, kMaxOperands> strides;
};

/// Loops over several operands at once, the innermost first.
class LoopNest {
 public:
  // Not defaulted, so that `LoopNest{}` does not clear the whole array.
  LoopNest() {}
  /// The fewest loops that visit the first operand in memory order. The others broadcast to it.
  explicit LoopNest(ArrayRef<StridedView> operands);

  size_t depth() const { return depth_; }
  /// Past the last loop come any number of loops of one step.
  Axis axis(size_t level) const { return level < depth_ ? axes_[level] : Axis{1, {}}; }
  int64_t steps() const;

  void add_outer(const Axis& axis) { axes_[depth_++] = axis; }
  /// The loops from `level` outwards.
  LoopNest outside(size_t level) const;
  /// If an operand is contiguous along some outer loop but not along the innermost, moves that loop
  /// to second place, so that tiles use whole cache lines of every operand. Says if there was one.
  bool pair_transposed_axes();

 private:
  friend class Odometer;

  size_t depth_ = 0;
  std::array<Axis, kMaxRank> axes_;
};

/// A position in a nest, which must outlive it and have no empty loop.
class Odometer {
 public:
  Odometer(const LoopNest& nest, int64_t step);

  int64_t offset(size_t operand) const { return offsets_[operand]; }
  int64_t index(size_t level) const { return indices_[level]; }

  /// The last step is followed by the first.
  void advance() {
    for (size_t level = 0; level < nest_.depth_; ++level) {
      const Axis& axis = nest_.axes_[level];
      if (++indices_[level] < axis.size) {
        move(axis, 1);
        return;
      }
      indices_[level] = 0;
      move(axis, 1 - axis.size);
    }
  }

 private:
  void move(const Axis& axis, int64_t steps) {
    for (size_t i = 0; i < kMaxOperands; ++i) offsets_[i] += steps * axis.strides[i];
  }

  const LoopNest& nest_;
  std::array<int64_t, kMaxOperands> offsets_{};
  std::array<int64_t, kMaxRank> indices_;
};

struct TileSize {
  int64_t rows;
  int64_t columns;

  int64_t elements() const { return rows * columns; }
};

/// Rows and columns of one operand.
struct Tile {
  std::byte* data;
  ScalarType dtype;
  int64_t row_stride;
  int64_t column_stride;

  static Tile packed(void* data, ScalarType dtype, TileSize size) {
    return {static_cast<std::byte*>(data), dtype, size.columns, 1};
  }
  bool is_packed(TileSize size) const {
    return (column_stride == 1 || size.columns == 1) &&
           (row_stride == size.columns || size.rows == 1);
  }
};

/// Cuts the elements of its operands into tiles, and shares those among threads.
class StridedIterator {
 public:
  /// One thread's tiles.
  class Cursor {
   public:
    bool done() const { return remaining_ == 0; }
    void advance() {
      --remaining_;
      odometer_.advance();
    }
    /// Smaller than the iterator's tile size at the edges.
    TileSize size() const {
      const TileSize whole = iterator_.tile_size_;
      return {
          std::min(whole.rows, iterator_.rows_.size - odometer_.index(1) * whole.rows),
          std::min(whole.columns, iterator_.columns_.size - odometer_.index(0) * whole.columns)};
    }
    Tile tile(size_t operand) const {
      const StridedView& view = iterator_.operands_[operand];
      return {view.at(odometer_.offset(operand)), view.dtype, iterator_.rows_.strides[operand],
              iterator_.columns_.strides[operand]};
    }

   private:
    friend class StridedIterator;
    Cursor(const StridedIterator& iterator, int64_t begin, int64_t end)
        : iterator_(iterator), odometer_(iterator.tiles_, begin), remaining_(end - begin) {}

    const StridedIterator& iterator_;
    Odometer odometer_;
    int64_t remaining_;
  };

  struct Limits {
    int64_t tile_elements;
    /// Rows at least this long get a tile each, unless an operand is transposed.
    int64_t long_row;
  };

  /// The first operand gives the sizes and the order. `operands` must outlive the iterator.
  StridedIterator(ArrayRef<StridedView> operands, Limits limits);

  /// Calls `body` on several threads if each can have `grain` elements.
  void run(int64_t grain, FunctionRef<void(Cursor&)> body) const;

 private:
  ArrayRef<StridedView> operands_;
  Axis columns_;
  Axis rows_;
  TileSize tile_size_{};
  LoopNest tiles_;
};

/// `axis` in steps of `piece`.
Axis in_pieces(const Axis& axis, int64_t piece);

}  // namespace rush::cpu
