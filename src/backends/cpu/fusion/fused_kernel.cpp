// Runs a `BlockProgram` over all the blocks of its tensors.

#include <algorithm>

#include "backends/cpu/copy.h"
#include "backends/cpu/fusion/block_program.h"
#include "backends/cpu/scratch.h"

namespace rush::cpu {
namespace {

using Instruction = BlockProgram::Instruction;

DimVector block_counts(const BlockProgram& program) {
  DimVector counts;
  for (size_t dim = 0; dim < program.sizes.size(); ++dim) {
    counts.push_back((program.sizes[dim] - 1) / program.block_extent(dim) + 1);
  }
  return counts;
}

// One thread's way through consecutive blocks.
class BlockCursor {
 public:
  BlockCursor(const BlockProgram& program, IntArrayRef counts, ArrayRef<TensorBase> inputs,
              ArrayRef<TensorBase> outputs, int64_t block)
      : program_(program),
        counts_(counts),
        indices_(counts.size()),
        memory_(program.working_bytes),
        states_(program.places.size()) {
    for (size_t i = 0; i < program.places.size(); ++i) {
      states_[i] = {memory_.data() + program.places[i].offset, nullptr, 0};
    }
    PlaceState* next = states_.data();
    for (const ArrayRef<TensorBase> tensors : {inputs, outputs}) {
      for (const TensorBase& tensor : tensors) (next++)->data = StridedView(tensor).data;
    }
    for (size_t dim = counts.size(); block != 0 && dim-- > 0; block /= counts[dim]) {
      move(dim, block % counts[dim]);
    }
  }

  void run(int64_t blocks) {
    const size_t last = counts_.size() - 1;
    const auto rest_along = [&](size_t dim, int64_t extent) {
      return std::min(extent, program_.sizes[dim] - indices_[dim] * extent);
    };
    while (true) {
      const TileSize size{rest_along(last - 1, program_.block.rows),
                          rest_along(last, program_.block.columns)};
      for (const Instruction& instruction : program_.instructions) execute(instruction, size);
      if (--blocks == 0) return;
      size_t dim = last;
      for (; indices_[dim] + 1 == counts_[dim]; --dim) move(dim, -indices_[dim]);
      move(dim, 1);
    }
  }

 private:
  struct PlaceState {
    std::byte* data;
    // For a copy that repeats: where its tensor was when it was made, and its elements.
    const std::byte* made_from;
    int64_t made;
  };

  void move(size_t dim, int64_t blocks) {
    if (blocks == 0) return;
    indices_[dim] += blocks;
    const int64_t* strides = &program_.block_strides[dim * program_.tensor_count];
    for (size_t i = 0; i < program_.tensor_count; ++i) states_[i].data += blocks * strides[i];
  }

  Tile tile(uint32_t index) const {
    const BlockProgram::Place& place = program_.places[index];
    return {states_[index].data, place.dtype, place.row_stride, place.column_stride};
  }

  void execute(const Instruction& instruction, TileSize size) {
    const BlockFunction& function = instruction.function;
    if (function.reducer != nullptr) return reduce(instruction, size);
    if (instruction.is_per_row) size.columns = 1;
    PlaceState& output = states_[instruction.output];
    if (function.loop != nullptr) {
      const void* inputs[kMaxOperands - 1];
      for (size_t i = 0; i < kMaxOperands - 1; ++i) inputs[i] = states_[instruction.inputs[i]].data;
      return function.loop(inputs, output.data, size.elements(), function.constants.data());
    }
    if (instruction.repeats_with) {
      const std::byte* source = states_[*instruction.repeats_with].data;
      if (source == output.made_from && size.elements() <= output.made) return;
      output.made_from = source;
      output.made = size.elements();
    }
    copy_tile(tile(instruction.inputs[0]), tile(instruction.output), size);
  }

  void reduce(const Instruction& instruction, TileSize size) const {
    const Reducer& reducer = *instruction.function.reducer;
    alignas(64) std::byte row_states[kMaxReductionStates * kLargestRowState];
    // A variance comes with its mean.
    alignas(64) double second_result[kMaxReductionStates];
    void* const results[] = {states_[instruction.output].data, second_result};
    reducer.start(row_states, size.rows);
    reducer.reduce_rows(row_states, {states_[instruction.inputs[0]].data, size.columns, size, 0});
    reducer.finish(row_states, size.rows, instruction.function.divisor, results);
  }

  const BlockProgram& program_;
  IntArrayRef counts_;
  DimVector indices_;
  Scratch<std::byte> memory_;
  Scratch<PlaceState> states_;
};

class BlockKernel final : public FusedKernel {
 public:
  explicit BlockKernel(const LoopRun& run)
      : program_(compile_blocks(run)), counts_(block_counts(program_)) {}

  void run(ArrayRef<TensorBase> inputs, ArrayRef<TensorBase> outputs) const override {
    parallel_for(0, checked_numel(counts_), program_.grain, [&](int64_t begin, int64_t end) {
      BlockCursor(program_, counts_, inputs, outputs, begin).run(end - begin);
    });
  }

  size_t footprint() const override {
    return sizeof *this + program_.places.capacity() * sizeof(BlockProgram::Place) +
           program_.block_strides.capacity() * sizeof(int64_t) +
           program_.instructions.capacity() * (sizeof(Instruction) + sizeof(Scalar));
  }

 private:
  BlockProgram program_;
  DimVector counts_;
};

class BlockFuser final : public LoopFuser {
 public:
  std::unique_ptr<const Loop> loop_of(const Launch& launch) const override {
    return block_loop_of(launch);
  }
  bool reduces_rows_of(int64_t length) const override {
    return kShortestReducedRow <= length && length <= kLongestReducedRow;
  }
  // Blocks come out of those loops. If one step makes them tiny, the others should not suffer too.
  int64_t smallest_block() const override { return 128; }
  std::shared_ptr<const FusedKernel> fuse(const LoopRun& run) const override {
    return std::make_shared<const BlockKernel>(run);
  }
};

}  // namespace

void register_fusion_kernels() { loop_fuser(kCPU) = new BlockFuser; }

}  // namespace rush::cpu
