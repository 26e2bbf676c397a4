#include "backends/cpu/reduction/driver.h"

#include <algorithm>

#include "backends/cpu/call_listener.h"
#include "backends/cpu/copy.h"
#include "backends/cpu/scratch.h"
#include "core/visit_dtype.h"

namespace rush::cpu {
namespace {

constexpr int64_t kTileElements = 4096;
// A float32 column is summed this far before it moves to a wider state.
constexpr int64_t kMaxRows = 32;
// Shorter runs than this fill too little of a vector, so tiles are transposed first.
constexpr int64_t kShortRun = 8;
constexpr int64_t kGrain = 32768;
// With fewer groups of outputs than this, the reduced elements are split among threads too.
constexpr int64_t kEnoughTasks = 64;

// An output seen with the input's rank: a reduced dimension has size 1.
class AlignedOutput {
 public:
  AlignedOutput(const TensorBase& out, const ReductionCall& call) : out_(out) {
    const bool keeps_dims = out.dim() == call.input.dim();
    int64_t next = 0;
    for (int64_t dim = 0; dim < call.input.dim(); ++dim) {
      const bool has_dim = keeps_dims || !call.dims.contains(dim);
      sizes_.push_back(has_dim ? out.sizes()[next] : 1);
      strides_.push_back(has_dim ? out.strides()[next++] : 0);
    }
  }
  StridedView view() const { return {out_.data_ptr(), out_.dtype(), sizes_, strides_}; }

 private:
  const TensorBase& out_;
  DimVector sizes_;
  DimVector strides_;
};

// Outputs are taken in groups along the innermost kept axis. A group's elements come in tiles
// that span the group and a piece of the innermost reduced axis.
class ReductionRun {
 public:
  ReductionRun(const Reducer& reducer, const ReductionCall& call, ArrayRef<StridedView> operands)
      : reducer_(reducer), call_(call), operands_(operands) {
    LoopNest kept;
    LoopNest reduced;
    const LoopNest nest(operands);
    for (size_t level = 0; level < nest.depth(); ++level) {
      (nest.axis(level).strides[1] == 0 ? reduced : kept).add_outer(nest.axis(level));
    }
    kept_ = kept.axis(0);
    reduced_ = reduced.axis(0);
    choose_tiles(/*reduced_is_inner=*/nest.axis(0).strides[1] == 0);

    groups_.add_outer(in_pieces(kept_, group_size_));
    for (size_t level = 1; level < kept.depth(); ++level) groups_.add_outer(kept.axis(level));
    tiles_.add_outer(in_pieces(reduced_, piece_));
    for (size_t level = 1; level < reduced.depth(); ++level) tiles_.add_outer(reduced.axis(level));
    tile_count_ = call.input.numel() == 0 ? 0 : tiles_.steps();
  }

  void run() const {
    const int64_t groups = groups_.steps();
    const int64_t group_elements = std::max<int64_t>(call_.input.numel() / groups, 1);
    const int64_t parts = std::min({kEnoughTasks / groups, group_elements / kGrain, tile_count_});
    if (parts > 1) return run_in_parts(groups, parts);

    parallel_for(0, groups, kGrain / group_elements + 1, [&](int64_t begin, int64_t end) {
      const Scratch<std::byte> states(group_bytes());
      Odometer group(groups_, begin);
      for (int64_t i = begin; i < end; ++i, group.advance()) {
        reduce(group, 0, tile_count_, states.data());
        finish(group, states.data());
      }
    });
  }

 private:
  void choose_tiles(bool reduced_is_inner) {
    const int64_t inner = (reduced_is_inner ? reduced_ : kept_).size;
    const int64_t outer = (reduced_is_inner ? kept_ : reduced_).size;
    const bool transposes = inner < kShortRun && outer > inner;
    by_rows_ = reduced_is_inner != transposes;
    group_size_ = std::min(kept_.size, kMaxReductionStates);
    if (by_rows_ && !transposes) {
      piece_ = std::min(reduced_.size, kTileElements);
      group_size_ = std::min(group_size_, kTileElements / piece_);
    } else {
      piece_ = std::min(kTileElements / group_size_, by_rows_ ? kTileElements : kMaxRows);
    }
  }

  size_t group_bytes() const { return group_size_ * reducer_.state_size; }
  int64_t outputs_in(const Odometer& group) const {
    return std::min(group_size_, kept_.size - group.index(0) * group_size_);
  }

  void run_in_parts(int64_t groups, int64_t parts) const {
    // A cache line lies between the states of two tasks.
    const size_t spacing = group_bytes() + 64;
    const Scratch<std::byte> states(groups * parts * spacing);
    const auto first_tile = [&](int64_t part) {
      return tile_count_ / parts * part + std::min(part, tile_count_ % parts);
    };
    parallel_tasks(groups * parts, [&](int64_t task) {
      const int64_t part = task % parts;
      reduce(Odometer(groups_, task / parts), first_tile(part), first_tile(part + 1),
             &states[task * spacing]);
    });
    Odometer group(groups_, 0);
    for (int64_t i = 0; i < groups; ++i, group.advance()) {
      std::byte* merged = &states[i * parts * spacing];
      for (int64_t part = 1; part < parts; ++part) {
        reducer_.merge(merged, merged + part * spacing, outputs_in(group));
      }
      finish(group, merged);
    }
  }

  // Sets `states` to the reduction of some of a group's tiles.
  void reduce(const Odometer& group, int64_t first_tile, int64_t last_tile, void* states) const {
    const int64_t outputs = outputs_in(group);
    reducer_.start(states, outputs);
    const StridedView& input = operands_[0];
    Odometer place(tiles_, first_tile);
    for (int64_t i = first_tile; i < last_tile; ++i, place.advance()) {
      const int64_t position = place.index(0) * piece_;
      const int64_t length = std::min(piece_, reduced_.size - position);
      Tile tile{input.at(group.offset(0) + place.offset(0)), input.dtype, kept_.strides[0],
                reduced_.strides[0]};
      TileSize size{outputs, length};
      if (!by_rows_) {
        std::swap(tile.row_stride, tile.column_stride);
        std::swap(size.rows, size.columns);
      }
      reduce_tile(tile, size, position, states);
    }
  }

  void reduce_tile(Tile tile, TileSize size, int64_t position, void* states) const {
    const auto loop = by_rows_ ? reducer_.reduce_rows : reducer_.reduce_columns;
    const bool casts = call_.dtype != ScalarType::Undefined && call_.dtype != tile.dtype;
    if (!casts && tile.dtype == reducer_.dtype && tile.column_stride == 1) {
      return loop(states, {tile.data, tile.row_stride, size, position});
    }
    const Scratch<AnyElement> buffers(2 * kTileElements);
    if (casts && call_.dtype != reducer_.dtype) {
      const Tile rounded = Tile::packed(&buffers[kTileElements], call_.dtype, size);
      copy_tile(tile, rounded, size);
      tile = rounded;
    }
    copy_tile(tile, Tile::packed(buffers.data(), reducer_.dtype, size), size);
    loop(states, {buffers.data(), size.columns, size, position});
  }

  void finish(const Odometer& group, const void* states) const {
    alignas(64) std::byte buffers[2][kMaxReductionStates * sizeof(AnyElement)];
    void* const results[] = {buffers[0], buffers[1]};
    const TileSize size{1, outputs_in(group)};
    reducer_.finish(states, size.columns, call_.divisor, results);
    for (size_t i = 1; i < operands_.size(); ++i) {
      const Tile out{operands_[i].at(group.offset(i)), operands_[i].dtype, 0, kept_.strides[i]};
      copy_tile(Tile::packed(results[i - 1], reducer_.result_dtypes[i - 1], size), out, size);
    }
  }

  const Reducer& reducer_;
  const ReductionCall& call_;
  ArrayRef<StridedView> operands_;
  Axis kept_;
  Axis reduced_;
  bool by_rows_;
  int64_t group_size_;
  int64_t piece_;
  LoopNest groups_;
  LoopNest tiles_;
  int64_t tile_count_;
};

}  // namespace

void run_reduction(const Reducer& reducer, const ReductionCall& call) {
  if (call_listener != nullptr) return call_listener->hear(reducer, call);
  if (call.outputs[0]->numel() == 0) return;
  const size_t outputs = call.outputs[1] == nullptr ? 1 : 2;
  const AlignedOutput first(*call.outputs[0], call);
  const AlignedOutput second(*call.outputs[outputs - 1], call);
  // With nothing to reduce only the outputs are walked, and each gets a fresh state's result.
  const StridedView input = call.input.numel() == 0 ? first.view() : StridedView(call.input);
  const StridedView operands[] = {input, first.view(), second.view()};
  ReductionRun(reducer, call, {&operands[0], outputs + 1}).run();
}

}  // namespace rush::cpu
