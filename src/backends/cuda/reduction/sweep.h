#pragma once

// How threads pass over a tensor that is split into lines, as a reduction splits it: a line holds
// the elements that differ only in the reduced dimensions, and a position counts along it. A block
// takes some neighbouring lines, and each thread stays on one line, or on a quad of them.

#include <cstdint>
#include <initializer_list>

#include "backends/cuda/device/offset_map.h"
#include "backends/cuda/primitives/elements.h"
#include "backends/cuda/runtime/geometry.h"
#include "core/dim_set.h"

namespace rush::cuda_backend {

/// How many loads a thread has under way.
inline constexpr int kBatchLoads = 4;

struct LineLayout {
  DimVector sizes;
  DimVector strides;
  DimSet reduced;
};

struct Sweep {
  /// All `operands` have this layout, and null ones are allowed. With none, nothing moves in quads.
  Sweep(const LineLayout& layout, std::initializer_list<Elements> operands);

  /// Shares each line among enough blocks to fill the device, as far as that leaves each thread
  /// `least_batches`. A thread that would have no more than twice that keeps them all.
  void split_lines(int64_t least_batches);
  /// The sweep over `parts` consecutive items for each of the same lines.
  Sweep over_parts() const;

  constexpr int lines_per_block() const { return line_pack << across_shift; }
  Geometry geometry(size_t shared_bytes) const;

  /// From a line's turn, in the order of memory, to its first element and to its number, which
  /// counts the lines as a contiguous result does.
  OffsetMap<2> lines;
  OffsetMap<1> positions;
  int64_t line_count;
  int64_t position_count;
  /// Between the numbers of the lines of a quad.
  int64_t number_step;
  /// How many lines or positions one load covers. At least one of the two is 1.
  int line_pack = 1;
  int position_pack = 1;
  /// Whether neighbouring threads take neighbouring lines, and not neighbouring positions.
  bool lines_are_inner;
  /// The logarithms of a block's threads across lines, and along each.
  int across_shift = 0;
  int along_shift = 0;
  /// How many blocks share a line.
  int parts = 1;

 private:
  void shape_blocks();
  int64_t blocks_across() const;
};

}  // namespace rush::cuda_backend
