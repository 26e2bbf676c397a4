#pragma once

// A run of loops as instructions on blocks that stay in L1. A block is some rows and columns of the
// run's last two dimensions; if it has several rows, they are whole.

#include <vector>

#include "backends/cpu/fusion/block_loop.h"

namespace rush::cpu {

struct BlockProgram {
  /// Where a block of some value lies: in one of the run's tensors, or in working memory.
  struct Place {
    ScalarType dtype;
    int64_t row_stride;
    /// 0 for a value with one element for each row.
    int64_t column_stride;
    /// Of a place in working memory, in bytes.
    size_t offset = 0;
  };

  struct Instruction {
    BlockFunction function;
    uint32_t inputs[kMaxOperands - 1] = {};
    uint32_t input_count = 1;
    uint32_t output = 0;
    /// It writes one element for each row.
    bool is_per_row = false;
    /// For a copy that goes back to a broadcast tensor, the place of that. While it is where it was
    /// for the last block, the output is still good.
    std::optional<uint32_t> repeats_with;

    ArrayRef<uint32_t> used_inputs() const { return {&inputs[0], input_count}; }
  };

  DimVector sizes;
  TileSize block;
  /// The run's inputs and its outputs come first.
  std::vector<Place> places;
  size_t tensor_count = 0;
  /// For each dimension, how many bytes each tensor moves from one block to the next.
  std::vector<int64_t> block_strides;
  std::vector<Instruction> instructions;
  size_t working_bytes = 0;
  /// How many blocks are worth a thread.
  int64_t grain = 1;

  /// Along a dimension.
  int64_t block_extent(size_t dim) const {
    return dim + 1 == sizes.size() ? block.columns : dim + 2 == sizes.size() ? block.rows : 1;
  }
};

/// The reduction's driver takes such rows in one piece and with the same loop, so sums are equal.
inline constexpr int64_t kShortestReducedRow = 8;
inline constexpr int64_t kLongestReducedRow = 4096;

/// The members' loops must be `BlockLoop`s.
BlockProgram compile_blocks(const LoopRun& run);

}  // namespace rush::cpu
