#include "backends/cuda/reduction/sweep.h"

#include <algorithm>
#include <bit>

#include "backends/cuda/primitives/whole_numbers.h"
#include "backends/cuda/runtime/stream.h"

namespace rush::cuda_backend {
namespace {

// So many neighbouring float32 fill a sector, the least that memory moves.
constexpr int kSectorElements = 8;
// Bounds the rounding error of a thread's running sum in float32.
constexpr int64_t kMostBatches = 256;

// The kept dimensions with their strides in the input and in a contiguous result, or the reduced
// ones with the input's.
StridedLayout part_of(const LineLayout& layout, bool reduced) {
  DimVector sizes = layout.sizes;
  for (int64_t dim = 0; dim < std::ssize(sizes); ++dim) {
    if (layout.reduced.contains(dim) != reduced) sizes[dim] = 1;
  }
  const DimVector numbers = contiguous_strides(sizes);
  const IntArrayRef strides[] = {layout.strides, numbers};
  return merge_dims(sizes, {&strides[0], reduced ? 1U : 2U}, DimOrder::Memory);
}

bool steps_by_quads(const StridedLayout& part, int first_dim) {
  return part.numel() <= 1 ||
         std::all_of(part.strides[0].begin() + first_dim, part.strides[0].end(),
                     [](int64_t stride) { return stride % kQuad == 0; });
}

bool splits_into_quads(const StridedLayout& inner, const StridedLayout& outer) {
  return inner.strides[0][0] == 1 && inner.sizes[0] % kQuad == 0 && steps_by_quads(inner, 1) &&
         steps_by_quads(outer, 0);
}

}  // namespace

Sweep::Sweep(const LineLayout& layout, std::initializer_list<Elements> operands) {
  const StridedLayout kept = part_of(layout, false);
  const StridedLayout reduced = part_of(layout, true);
  lines = OffsetMap<2>(kept);
  positions = OffsetMap<1>(reduced);
  line_count = kept.numel();
  position_count = reduced.numel();
  number_step = kept.strides[1][0];
  lines_are_inner =
      line_count > 1 && (position_count <= 1 || kept.strides[0][0] < reduced.strides[0][0]);
  if (operands.size() > 0 && std::all_of(operands.begin(), operands.end(), is_aligned_for_quads)) {
    if (lines_are_inner && splits_into_quads(kept, reduced)) line_pack = kQuad;
    if (!lines_are_inner && splits_into_quads(reduced, kept)) position_pack = kQuad;
  }
  shape_blocks();
}

void Sweep::shape_blocks() {
  const int64_t line_loads = line_count / line_pack;
  const int64_t position_loads = position_count / position_pack;
  const int along =
      lines_are_inner
          ? power_of_two_for(pieces_for(position_loads, kBatchLoads),
                             kBlockThreads / power_of_two_for(line_loads, kWarpSize))
          : std::max(power_of_two_for(pieces_for(position_loads, 2 * kBatchLoads), kBlockThreads),
                     power_of_two_for(position_loads, kSectorElements));
  const int across = power_of_two_for(line_loads, kBlockThreads / along);
  along_shift = std::countr_zero(static_cast<unsigned>(along));
  across_shift = std::countr_zero(static_cast<unsigned>(across));
}

int64_t Sweep::blocks_across() const { return pieces_for(line_count, lines_per_block()); }

void Sweep::split_lines(int64_t least_batches) {
  const int64_t batches = pieces_for(position_count, (position_pack * kBatchLoads) << along_shift);
  if (line_count == 0 || batches <= 2 * least_batches) return;
  const DeviceLimits& device = device_limits();
  const int64_t resident =
      int64_t{device.multiprocessors} * (device.threads_per_multiprocessor / kBlockThreads);
  const int64_t filling = std::min(pieces_for(resident, blocks_across()), batches / least_batches);
  parts = static_cast<int>(
      std::min(std::max(filling, pieces_for(batches, kMostBatches)), kMostBlocksInYOrZ));
}

Sweep Sweep::over_parts() const {
  Sweep sweep = *this;
  sweep.position_count = parts;
  sweep.line_pack = sweep.position_pack = sweep.parts = 1;
  sweep.lines_are_inner = false;
  sweep.shape_blocks();
  return sweep;
}

Geometry Sweep::geometry(size_t shared_bytes) const {
  return {dim3(block_count(blocks_across()), parts), dim3(1U << (across_shift + along_shift)),
          shared_bytes};
}

}  // namespace rush::cuda_backend
