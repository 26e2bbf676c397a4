// A warp takes a tile of the mask. One pass counts what each tile picks, so that in a second each
// picked element knows its rank among all.

#include "backends/cuda/copy/copy.h"
#include "backends/cuda/device/items.cuh"
#include "backends/cuda/device/warp.cuh"
#include "backends/cuda/device/words.cuh"
#include "backends/cuda/primitives/scan_and_sort.h"
#include "backends/cuda/runtime/faults.cuh"
#include "backends/cuda/runtime/launch.h"
#include "backends/cuda/runtime/scratch.h"
#include "backends/cuda/runtime/transfer.h"
#include "core/make_tensor.h"
#include "kernels/masked_scatter.h"
#include "kernels/nonzero.h"
#include "kernels/nonzero_static.h"

namespace rush::cuda_backend {
namespace {

// A lane's flags are the bits of one register.
constexpr int kFlagsPerLane = 16;
constexpr int kTileFlags = kFlagsPerLane * kWarpSize;

struct Tiles {
  const uint8_t* flags;
  int64_t length;
  int64_t count;
  // How many elements are picked up to the end of each tile.
  int64_t* totals;

  // Bit `i` is the flag at `position(tile, i)`.
  __device__ unsigned flags_of_lane(int64_t tile) const {
    unsigned bits = 0;
#pragma unroll
    for (int i = 0; i < kFlagsPerLane; ++i) {
      if (position(tile, i) < length && flags[position(tile, i)] != 0) bits |= 1U << i;
    }
    return bits;
  }

  static __device__ int64_t position(int64_t tile, int round) {
    return tile * kTileFlags + round * kWarpSize + lane_index();
  }
};

__global__ void count_picked(Tiles tiles) {
  for (const int64_t tile : ThreadItems(tiles.count, kWarpSize)) {
    const int picked = warp_sum(__popc(tiles.flags_of_lane(tile)));
    if (lane_index() == 0) tiles.totals[tile] = picked;
  }
}

// Calls `body(position, rank)` for each picked element.
template <class Body>
__global__ void visit_picked(Tiles tiles, const __grid_constant__ Body body) {
  for (const int64_t tile : ThreadItems(tiles.count, kWarpSize)) {
    const unsigned own = tiles.flags_of_lane(tile);
    int64_t before = tile > 0 ? tiles.totals[tile - 1] : 0;
    const int64_t end = tiles.totals[tile];
    for (int round = 0; before < end; ++round) {
      const bool is_picked = (own >> round & 1) != 0;
      const unsigned lanes = __ballot_sync(kAllLanes, is_picked);
      if (is_picked) {
        body(Tiles::position(tile, round), before + __popc(lanes & ((1U << lane_index()) - 1)));
      }
      before += __popc(lanes);
    }
  }
}

class CountedMask {
 public:
  /// `mask` broadcasts to `sizes`, and picks where it is not 0.
  CountedMask(const TensorBase& mask, IntArrayRef sizes) {
    const int64_t length = checked_numel(sizes);
    const void* flags = mask.data_ptr();
    if (!mask.is_contiguous() || mask.numel() != length || mask.dtype() != kBool) {
      copy_ = Scratch(length);
      copy_elements(mask, {copy_.data(), kBool, sizes, contiguous_strides(sizes)});
      flags = copy_.data();
    }
    const int64_t count = (length + kTileFlags - 1) / kTileFlags;
    totals_ = Scratch(count * sizeof(int64_t));
    tiles_ = {static_cast<const uint8_t*>(flags), length, count, totals_.as<int64_t>()};
    launch(count_picked, geometry(), tiles_);
    if (count > 1) inclusive_sum(tiles_.totals, tiles_.totals, count);
  }

  /// In device memory. The mask must not be empty.
  const int64_t* picked() const { return tiles_.totals + tiles_.count - 1; }

  template <class Body>
  void for_each(const Body& body) const {
    launch(visit_picked<Body>, geometry(), tiles_, body);
  }

 private:
  Geometry geometry() const { return grid_stride_geometry(tiles_.count * kWarpSize); }

  Scratch copy_;
  Scratch totals_;
  Tiles tiles_;
};

// Writes a row of coordinates for each picked element, as far as there are rows.
struct CoordinateWriter {
  CoordinateWriter(IntArrayRef sizes, const TensorBase& out)
      : data(out.data_ptr<int64_t>()),
        rows(out.size(0)),
        row_stride(out.stride(0)),
        column_stride(out.stride(1)),
        dims(static_cast<int>(sizes.size())) {
    for (int dim = 0; dim < dims; ++dim) extents[dim] = sizes[dim];
  }

  __device__ void operator()(int64_t position, int64_t rank) const {
    if (rank >= rows) return;
    int64_t* const row = data + rank * row_stride;
#pragma unroll 1
    for (int dim = dims - 1; dim > 0; --dim) {
      const int64_t outer = position / extents[dim];
      row[dim * column_stride] = position - outer * extents[dim];
      position = outer;
    }
    row[0] = position;
  }

  int64_t* data;
  int64_t rows;
  int64_t row_stride;
  int64_t column_stride;
  int dims;
  int64_t extents[kMaxRank] = {};
};

// Each dimension's coordinates are consecutive, as in PyTorch, ready to be used as an index.
TensorBase nonzero(const TensorBase& self) {
  const CountedMask mask(self, self.sizes());
  const DimVector sizes{self.numel() > 0 ? read_value(mask.picked()) : 0, self.dim()};
  TensorBase out = allocate_tensor({sizes, dense_strides(sizes, {1, 0}), kLong}, self.device());
  if (out.numel() > 0) mask.for_each(CoordinateWriter(self.sizes(), out));
  return out;
}

void nonzero_static(const TensorBase& self, int64_t /*size*/, int64_t fill_value,
                    const TensorBase& out) {
  if (out.numel() == 0) return;
  fill_elements(out, fill_value);
  CountedMask(self, self.sizes()).for_each(CoordinateWriter(self.sizes(), out));
}

struct SourceSpreader {
  __device__ void operator()(int64_t position, int64_t rank) const {
    if (rank >= available) return report_fault(too_few, *picked, available);
#pragma unroll 1
    for (int byte = 0; byte < element_bytes; byte += word_bytes) {
      store_word(target + position * element_bytes + byte, word_bytes,
                 load_word(source + rank * element_bytes + byte, word_bytes));
    }
  }

  const std::byte* source;
  int64_t available;
  std::byte* target;
  int element_bytes;
  int word_bytes;
  const int64_t* picked;
  FaultSink too_few;
};

void masked_scatter(const TensorBase& self, const TensorBase& mask, const TensorBase& source,
                    const TensorBase& out) {
  if (out.numel() == 0) return;
  copy_elements(self, out);
  const TensorBase values = as_contiguous(source);
  const CountedMask counted(mask, out.sizes());
  counted.for_each(SourceSpreader{
      .source = static_cast<const std::byte*>(values.data_ptr()),
      .available = values.numel(),
      .target = static_cast<std::byte*>(out.data_ptr()),
      .element_bytes = static_cast<int>(out.element_size()),
      .word_bytes = widest_word(out.element_size(), {values.data_ptr(), out.data_ptr()}),
      .picked = counted.picked(),
      .too_few =
          fault_sink(FaultKind::Error, "the mask picks {} elements, but the source has only {}")});
}

}  // namespace

void register_mask_kernels() {
  kernels::nonzero.set(kCUDA, nonzero);
  kernels::nonzero_static.set(kCUDA, nonzero_static);
  kernels::masked_scatter.set(kCUDA, masked_scatter);
}

}  // namespace rush::cuda_backend
