#include "backends/cpu/strided_iterator.h"

namespace rush::cpu {
namespace {

// Two cache lines of float32: transposed tiles are this wide, and as tall as they may be.
constexpr int64_t kTransposedColumns = 32;

// The stride of `view` along the dimension `from_end` places before its last: 0 if it broadcasts.
int64_t broadcast_stride(const StridedView& view, size_t from_end) {
  if (from_end >= view.sizes.size()) return 0;
  const size_t dim = view.sizes.size() - 1 - from_end;
  return view.sizes[dim] == 1 ? 0 : view.strides[dim];
}

// The first operand decides. Where it repeats, the loop goes outermost.
bool belongs_inside(const Axis& a, const Axis& b) {
  return a.strides[0] != 0 && (b.strides[0] == 0 || a.strides[0] < b.strides[0]);
}

bool continues(const Axis& inner, const Axis& outer) {
  for (size_t i = 0; i < kMaxOperands; ++i) {
    if (inner.strides[i] * inner.size != outer.strides[i]) return false;
  }
  return true;
}

}  // namespace

LoopNest::LoopNest(ArrayRef<StridedView> operands) {
  const IntArrayRef sizes = operands[0].sizes;
  for (size_t from_end = 0; from_end < sizes.size(); ++from_end) {
    Axis axis{sizes[sizes.size() - 1 - from_end], {}};
    if (axis.size == 1) continue;
    if (axis.size == 0) {
      axes_[0] = axis;
      depth_ = 1;
      return;
    }
    for (size_t i = 0; i < operands.size(); ++i) {
      axis.strides[i] = broadcast_stride(operands[i], from_end);
    }
    size_t level = depth_++;
    for (; level > 0 && belongs_inside(axis, axes_[level - 1]); --level) {
      axes_[level] = axes_[level - 1];
    }
    axes_[level] = axis;
  }

  size_t merged = std::min<size_t>(depth_, 1);
  for (size_t level = 1; level < depth_; ++level) {
    if (continues(axes_[merged - 1], axes_[level])) {
      axes_[merged - 1].size *= axes_[level].size;
    } else {
      axes_[merged++] = axes_[level];
    }
  }
  depth_ = merged;
}

int64_t LoopNest::steps() const {
  int64_t steps = 1;
  for (size_t level = 0; level < depth_; ++level) steps *= axes_[level].size;
  return steps;
}

LoopNest LoopNest::outside(size_t level) const {
  LoopNest outer;
  for (; level < depth_; ++level) outer.add_outer(axes_[level]);
  return outer;
}

bool LoopNest::pair_transposed_axes() {
  for (size_t operand = 1; operand < kMaxOperands; ++operand) {
    for (size_t level = 1; level < depth_ && axes_[0].strides[operand] > 1; ++level) {
      if (axes_[level].strides[operand] != 1) continue;
      std::rotate(axes_.begin() + 1, axes_.begin() + level, axes_.begin() + level + 1);
      return true;
    }
  }
  return false;
}

Odometer::Odometer(const LoopNest& nest, int64_t step) : nest_(nest) {
  for (size_t level = 0; level < nest.depth_; ++level) {
    indices_[level] = 0;
    if (step == 0) continue;  // Small tensors skip the divisions.
    const Axis& axis = nest.axes_[level];
    indices_[level] = step % axis.size;
    step /= axis.size;
    move(axis, indices_[level]);
  }
}

Axis in_pieces(const Axis& axis, int64_t piece) {
  if (piece >= axis.size) return {1, {}};
  Axis pieces{(axis.size - 1) / piece + 1, axis.strides};
  for (int64_t& stride : pieces.strides) stride *= piece;
  return pieces;
}

namespace {

// Fewer elements do not repay a call.
constexpr int64_t kLongLoop = 16;

bool has_tiny_tiles(const LoopNest& nest) {
  return nest.depth() > 2 && nest.axis(0).size * nest.axis(1).size < kLongLoop;
}

// The rows come from the innermost loop that is long, if there is one.
LoopNest with_long_rows(const LoopNest& nest) {
  size_t rows = 2;
  while (rows < nest.depth() && nest.axis(rows).size < kLongLoop) ++rows;
  if (rows == nest.depth()) return nest;
  LoopNest better;
  better.add_outer(nest.axis(0));
  better.add_outer(nest.axis(rows));
  for (size_t level = 1; level < nest.depth(); ++level) {
    if (level != rows) better.add_outer(nest.axis(level));
  }
  return better;
}

}  // namespace

StridedIterator::StridedIterator(ArrayRef<StridedView> operands, Limits limits)
    : operands_(operands) {
  LoopNest nest(operands);
  const bool transposed = nest.pair_transposed_axes();
  if (has_tiny_tiles(nest)) nest = with_long_rows(nest);
  columns_ = nest.axis(0);
  rows_ = nest.axis(1);
  if (columns_.size == 0) return;

  // The limits are small, so clamped sizes multiply without overflow.
  const int64_t most = limits.tile_elements;
  tile_size_ = {std::min(rows_.size, most), std::min(columns_.size, most)};
  if (!transposed && columns_.size >= limits.long_row) {
    tile_size_.rows = 1;
  } else if (tile_size_.elements() > most) {
    if (transposed) {
      const int64_t widest = std::max(kTransposedColumns, most / tile_size_.rows);
      tile_size_.columns = std::min(tile_size_.columns, widest);
    }
    tile_size_.rows = std::min(tile_size_.rows, most / tile_size_.columns);
  }
  tiles_.add_outer(in_pieces(columns_, tile_size_.columns));
  tiles_.add_outer(in_pieces(rows_, tile_size_.rows));
  for (size_t level = 2; level < nest.depth(); ++level) tiles_.add_outer(nest.axis(level));
}

void StridedIterator::run(int64_t grain, FunctionRef<void(Cursor&)> body) const {
  if (columns_.size == 0) return;
  const auto run_tiles = [&](int64_t begin, int64_t end) {
    Cursor cursor(*this, begin, end);
    body(cursor);
  };
  const int64_t count = tiles_.steps();
  if (count == 1) return run_tiles(0, 1);
  parallel_for(0, count, std::max<int64_t>(grain / tile_size_.elements(), 1), run_tiles);
}

}  // namespace rush::cpu
