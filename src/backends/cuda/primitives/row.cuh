#pragma once

// A thread's view of the row that its team takes. See row_plan.h.

#include "backends/cuda/device/block.cuh"
#include "backends/cuda/primitives/elements.cuh"
#include "backends/cuda/primitives/row_plan.h"

namespace rush::cuda_backend {

/// A thread's items of a tile, in registers.
template <class Value, int kItems = kHeldItems<Value>>
struct Held {
  Value items[kItems];

  __device__ Value& operator[](int item) { return items[item]; }
  __device__ const Value& operator[](int item) const { return items[item]; }
};

/// Where a row begins in some elements, and the step from one column to the next.
struct RowPlace {
  int64_t start = 0;
  int64_t stride = 1;
};

/// The columns of a tile that one thread holds. The team's threads take turns, by the quad if the
/// plan is packed and else by the element. Only the first `count` items are inside the row, and no
/// other is ever read or written.
template <class Real>
struct Share {
  static constexpr int kItems = kHeldItems<Real>;

  int64_t first_column;
  int count;
  int team_size;
  bool is_packed;

  /// From the first column.
  __device__ int distance_of(int item) const {
    return is_packed ? item / kQuad * kQuad * team_size + item % kQuad : item * team_size;
  }

  /// Calls `body(item)` for each quad of items that begins inside the row.
  template <class Body>
  __device__ __forceinline__ void for_each(Body body) const {
#pragma unroll
    for (int first = 0; first < kItems; first += kQuad) {
      if (first >= count) break;
#pragma unroll
      for (int i = 0; i < kQuad; ++i) body(first + i);
    }
  }

  /// Items past the end of the row are zeros.
  template <class Value = Real>
  __device__ __forceinline__ Held<Value, kItems> load(const Elements& elements,
                                                      RowPlace place = {}) const {
    Held<Value, kItems> held;
    with_pointer<Value>(elements, [&](const auto* data) {
      load_from(data + place.start + first_column * place.stride, place.stride, held);
    });
    return held;
  }

  __device__ __forceinline__ void store(const Held<Real>& held, const Elements& elements,
                                        RowPlace place) const {
    with_pointer<Real>(elements, [&](auto* data) {
      store_to(data + place.start + first_column * place.stride, place.stride, held);
    });
  }

 private:
  // All the loads are under way before the first value is widened.
  template <class T, class Value>
  __device__ __forceinline__ void load_from(const T* first, int64_t stride,
                                            Held<Value, kItems>& held) const {
    if (is_packed) {
      Pack<T, kQuad> quads[kItems / kQuad] = {};
#pragma unroll
      for (int i = 0; i < kItems; i += kQuad) {
        if (i < count) quads[i / kQuad] = load_raw_pack<kQuad>(first + i * team_size);
      }
#pragma unroll
      for (int i = 0; i < kItems; ++i) held[i] = widen(quads[i / kQuad][i % kQuad]);
    } else {
      T raw[kItems] = {};
      const int64_t step = team_size * stride;
#pragma unroll
      for (int i = 0; i < kItems; ++i) {
        if (i < count) raw[i] = first[i * step];
      }
#pragma unroll
      for (int i = 0; i < kItems; ++i) held[i] = widen(raw[i]);
    }
  }

  template <class T>
  __device__ __forceinline__ void store_to(T* first, int64_t stride, const Held<Real>& held) const {
    if (is_packed) {
#pragma unroll
      for (int i = 0; i < kItems; i += kQuad) {
        const Pack<Real, kQuad> quad{{held[i], held[i + 1], held[i + 2], held[i + 3]}};
        if (i < count) store_pack(first + i * team_size, quad);
      }
    } else {
      const int64_t step = team_size * stride;
#pragma unroll
      for (int i = 0; i < kItems; ++i) {
        if (i < count) first[i * step] = narrow<T>(held[i]);
      }
    }
  }
};

/// The last block may have teams with no row. They have no tiles, but must join every `reduce`.
template <class Real>
class Row {
 public:
  __device__ explicit Row(const RowPlan& plan)
      : team_shift_(plan.team_shift),
        is_packed_(plan.is_packed),
        lane_(static_cast<int>(threadIdx.x) & (team_size() - 1)),
        index_((int64_t{blockIdx.x} * blockDim.x + threadIdx.x) >> team_shift_),
        exists_(index_ < plan.shape.count),
        width_(exists_ ? plan.shape.width : 0),
        place_{index_ * width_, plan.shape.stride} {
    if (place_.stride != 1) {
      const int64_t inner = index_ % place_.stride;
      place_.start = (index_ - inner) * width_ + inner;
    }
  }

  __device__ int64_t index() const { return index_; }
  __device__ bool exists() const { return exists_; }
  /// True for one thread of each row.
  __device__ bool is_leader() const { return exists_ && lane_ == 0; }
  __device__ RowPlace place() const { return place_; }
  /// Whether the row is a single tile, so that what the first pass loaded serves the second.
  __device__ bool stays_in_registers() const { return width_ <= tile_width(); }

  /// From now on the row has no tiles.
  __device__ void skip() { width_ = 0; }

  /// Calls `body(share)` for each tile of which this thread holds a part.
  template <class Body>
  __device__ __forceinline__ void for_each_share(Body body) const {
    const int unit = is_packed_ ? kQuad : 1;
#pragma unroll 1
    for (int64_t first = lane_ * unit; first < width_; first += tile_width()) {
      const int rest = static_cast<int>(std::min<int64_t>(width_ - first, tile_width()));
      const int turns = ((rest - 1) >> (is_packed_ ? team_shift_ + 2 : team_shift_)) + 1;
      body(Share<Real>{first, turns * unit, team_size(), is_packed_});
    }
  }

  /// Every thread of the team gets the result. `combine` is commutative.
  template <class T, class Combine>
  __device__ T reduce(T value, Combine combine) const {
    return team_size() > kWarpSize ? block_reduce(value, combine)
                                   : warp_reduce(value, combine, team_size());
  }
  template <class T>
  __device__ T sum(T value) const {
    return reduce(value, Plus());
  }

 private:
  static_assert(kQuad == 1 << 2);

  __device__ int team_size() const { return 1 << team_shift_; }
  __device__ int tile_width() const { return kHeldItems<Real> << team_shift_; }

  int team_shift_;
  bool is_packed_;
  int lane_;
  int64_t index_;
  bool exists_;
  int64_t width_;
  RowPlace place_;
};

}  // namespace rush::cuda_backend
