#pragma once

// A thread's view of a sweep. See sweep.h.

#include "backends/cuda/primitives/elements.cuh"
#include "backends/cuda/reduction/sweep.h"

namespace rush::cuda_backend {

/// How many elements a load may have. The wide types are rare, and move one at a time.
template <class Value>
inline constexpr int kLoadWidth = std::is_same_v<Value, float> ? kQuad : 1;

/// For a sweep whose elements are computed as `Value`.
template <class Value, class... Operands>
Sweep sweep_for(const LineLayout& layout, const Operands&... operands) {
  return kLoadWidth<Value> > 1 ? Sweep(layout, {operands...}) : Sweep(layout, {});
}

template <class Value>
struct BatchValues {
  Pack<Value, kLoadWidth<Value>> loads[kBatchLoads];

  __device__ auto& operator[](int load) { return loads[load]; }
  __device__ const auto& operator[](int load) const { return loads[load]; }
};

/// The loads that a thread makes together. Those past the first `count` repeat the first, so that
/// none needs a branch.
struct Batch {
  int64_t positions[kBatchLoads];
  int64_t offsets[kBatchLoads];
  int count;
  bool is_packed;

  template <class Value>
  __device__ __forceinline__ BatchValues<Value> load(const Elements& elements) const {
    return gather<Value>(elements, offsets, is_packed);
  }
  /// Of an array that has an element for each position. It is the first item of each load.
  template <class Value>
  __device__ __forceinline__ BatchValues<Value> load_by_position(const Elements& elements) const {
    return gather<Value>(elements, positions, false);
  }

  template <class Value>
  __device__ __forceinline__ void store(const BatchValues<Value>& values,
                                        const Elements& elements) const {
    with_pointer<Value>(elements, [&](auto* data) {
#pragma unroll
      for (int i = 0; i < kBatchLoads; ++i) {
        if (i >= count) break;
        if (kLoadWidth < Value >> 1 && is_packed) {
          store_pack(data + offsets[i], values[i]);
        } else {
          cuda_backend::store(data + offsets[i], values[i][0]);
        }
      }
    });
  }

  /// Calls `body(load, item)` for each element, in the order of their positions.
  template <class Value, class Body>
  __device__ __forceinline__ void for_each(Body body) const {
#pragma unroll
    for (int i = 0; i < kBatchLoads; ++i) {
      if (i >= count) break;
      body(i, 0);
      if (!is_packed) continue;
#pragma unroll
      for (int item = 1; item < kLoadWidth<Value>; ++item) body(i, item);
    }
  }

 private:
  template <class Value>
  __device__ __forceinline__ static BatchValues<Value> gather(const Elements& elements,
                                                              const int64_t (&at)[kBatchLoads],
                                                              bool in_quads) {
    BatchValues<Value> values = {};
    with_pointer<Value>(elements, [&](const auto* data) {
      if constexpr (kLoadWidth < Value >> 1) {
        if (in_quads) {
#pragma unroll
          for (int i = 0; i < kBatchLoads; ++i) values[i] = load_pack<kQuad>(data + at[i]);
          return;
        }
      }
#pragma unroll
      for (int i = 0; i < kBatchLoads; ++i) values[i][0] = cuda_backend::load(data + at[i]);
    });
    return values;
  }
};

class Sweeper {
 public:
  __device__ explicit Sweeper(const Sweep& sweep) : sweep_(sweep) {
    const int inner_shift = sweep.lines_are_inner ? sweep.across_shift : sweep.along_shift;
    const int inner = static_cast<int>(threadIdx.x) & ((1 << inner_shift) - 1);
    const int outer = static_cast<int>(threadIdx.x) >> inner_shift;
    line_in_block_ = (sweep.lines_are_inner ? inner : outer) * sweep.line_pack;
    along_ = sweep.lines_are_inner ? outer : inner;
  }

  __device__ int64_t first_line_of_block() const {
    return int64_t{blockIdx.x} * sweep_.lines_per_block();
  }
  /// The block's line that an item of this thread's loads belongs to.
  __device__ int line_in_block(int item) const {
    return line_in_block_ + (sweep_.line_pack > 1 ? item : 0);
  }
  /// The thread's first line.
  __device__ int64_t line() const { return first_line_of_block() + line_in_block_; }
  __device__ bool has_line() const { return line() < sweep_.line_count; }
  /// The thread's place among those of the block that share its line.
  __device__ int along() const { return along_; }

  /// Calls `body(line_in_block, line)` once for each of the block's lines, on some thread.
  template <class Body>
  __device__ __forceinline__ void share_out_lines(Body body) const {
#pragma unroll 1
    for (int i = threadIdx.x; i < sweep_.lines_per_block(); i += blockDim.x) {
      if (first_line_of_block() + i < sweep_.line_count) body(i, first_line_of_block() + i);
    }
  }

  /// `start` is the offset of the thread's line.
  template <class Body>
  __device__ __forceinline__ void for_each_batch(int64_t start, Body body) const {
    const int step = sweep_.position_pack << sweep_.along_shift;
    const int64_t tile = kBatchLoads * step;
#pragma unroll 1
    for (int64_t first = blockIdx.y * tile + along_ * sweep_.position_pack;
         first < sweep_.position_count; first += gridDim.y * tile) {
      Batch batch{.count = 0, .is_packed = sweep_.line_pack * sweep_.position_pack > 1};
#pragma unroll
      for (int i = 0; i < kBatchLoads; ++i) {
        const bool is_inside = first + i * step < sweep_.position_count;
        batch.count += is_inside ? 1 : 0;
        batch.positions[i] = is_inside ? first + i * step : first;
        batch.offsets[i] = start + sweep_.positions(batch.positions[i])[0];
      }
      body(batch);
    }
  }

 private:
  const Sweep& sweep_;
  int line_in_block_;
  int along_;
};

}  // namespace rush::cuda_backend
