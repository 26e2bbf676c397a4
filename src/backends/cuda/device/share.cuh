#pragma once

// The elements of a `Walk` that one thread takes. It loads and stores them all at once, which keeps
// enough bytes in flight to hide the memory's latency.

#include "backends/cuda/device/element_types.h"
#include "backends/cuda/device/memory.cuh"
#include "backends/cuda/device/walk.h"
#include "backends/cuda/runtime/geometry.h"

namespace rush::cuda_backend {

template <int kSteps>
class ThreadSteps {
 public:
  static Geometry geometry(const Walk& walk) {
    return {dim3((walk.steps - 1) / kBlockSteps + 1), dim3(kBlockThreads)};
  }

  /// The thread must then return.
  __device__ bool is_idle() const { return is_idle_; }

  template <class T>
  __device__ T* address(int operand, int step) const {
    return static_cast<T*>(walk_.operands[operand].data) + offsets_[step][operand];
  }

 protected:
  /// The thread's steps are `gap` apart, from `first` in its block.
  __device__ ThreadSteps(const Walk& walk, int first, int gap) : walk_(walk) {
    first += static_cast<int>(blockIdx.x) * kBlockSteps;
    is_idle_ = first >= walk.steps;
    if (is_idle_) first = 0;
    // Past the end it does its first step again, so that no access needs a condition.
    std::array<int32_t, kSteps> steps;
#pragma unroll
    for (int i = 0; i < kSteps; ++i)
      steps[i] = first + i * gap < walk.steps ? first + i * gap : first;
    offsets_ = walk.offsets(steps);
  }

  const Walk& walk_;

 private:
  static constexpr int kBlockSteps = kSteps * kBlockThreads;

  bool is_idle_;
  std::array<OffsetMap<Walk::kMaxOperands, int32_t>::Offsets, kSteps> offsets_{};
};

/// For a strided walk. `Types` holds the operand's dtype.
template <int kCount>
class StridedShare : public ThreadSteps<kCount> {
 public:
  static constexpr int kItems = kCount;

  __device__ explicit StridedShare(const Walk& walk)
      : ThreadSteps<kCount>(walk, static_cast<int>(threadIdx.x), kBlockThreads) {}

  template <class Types, class Number>
  __device__ Pack<Number, kItems> read(int operand) const {
    Pack<Number, kItems> values;
    Types::visit(this->walk_.operands[operand].dtype, [&]<class T>(T) {
#pragma unroll
      for (int i = 0; i < kItems; ++i) {
        values[i] = convert<Number>(load(this->template address<const T>(operand, i)));
      }
    });
    return values;
  }

  template <class Types, class Number>
  __device__ void write(int operand, const Pack<Number, kItems>& values) const {
    Types::visit(this->walk_.operands[operand].dtype, [&]<class T>(T) {
#pragma unroll
      for (int i = 0; i < kItems; ++i) {
        *this->template address<T>(operand, i) = convert<T>(values[i]);
      }
    });
  }
};

/// For a walk of quads: two of them, which are neighbours if they are joined.
class PackedShare : public ThreadSteps<2> {
 public:
  static constexpr int kItems = 2 * kQuad;

  __device__ explicit PackedShare(const Walk& walk)
      : ThreadSteps(walk, static_cast<int>(threadIdx.x) * (is_joined(walk) ? 2 : 1),
                    is_joined(walk) ? 1 : kBlockThreads) {}

  template <class Types, class Number>
  __device__ Pack<Number, kItems> read(int operand) const {
    Pack<Number, kItems> values;
    Types::visit(walk_.operands[operand].dtype, [&]<class T>(T) {
      const Pack<Stored<T>, kItems> raw = fetch<Stored<T>>(operand);
#pragma unroll
      for (int i = 0; i < kItems; ++i) {
        values[i] = convert<Number>(static_cast<Compute<T>>(widen(raw[i])));
      }
    });
    return values;
  }

  template <class Types, class Number>
  __device__ void write(int operand, const Pack<Number, kItems>& values) const {
    Types::visit(walk_.operands[operand].dtype, [&]<class T>(T) {
      Pack<T, kItems> raw;
#pragma unroll
      for (int i = 0; i < kItems; ++i) raw[i] = convert<T>(values[i]);
      if (sizeof(T) < 4 && is_joined(walk_)) return store_raw_pack(address<T>(operand, 0), raw);
#pragma unroll
      for (int step = 0; step < 2; ++step) {
        Pack<T, kQuad> quad;
#pragma unroll
        for (int i = 0; i < kQuad; ++i) quad[i] = raw[step * kQuad + i];
        store_raw_pack(address<T>(operand, step), quad);
      }
    });
  }

 private:
  __device__ static bool is_joined(const Walk& walk) { return walk.kind == WalkKind::JoinedQuads; }

  template <class T>
  __device__ Pack<T, kItems> fetch(int operand) const {
    const T* const starts[] = {address<const T>(operand, 0), address<const T>(operand, 1)};
    Pack<T, kItems> raw;
    if (walk_.repeats[operand]) {
#pragma unroll
      for (int i = 0; i < kItems; ++i) raw[i] = *starts[i / kQuad];
    } else if (sizeof(T) < 4 && is_joined(walk_)) {
      raw = load_raw_pack<kItems>(starts[0]);
    } else {
      const Pack<T, kQuad> quads[] = {load_raw_pack<kQuad>(starts[0]),
                                      load_raw_pack<kQuad>(starts[1])};
#pragma unroll
      for (int i = 0; i < kItems; ++i) raw[i] = quads[i / kQuad][i % kQuad];
    }
    return raw;
  }
};

}  // namespace rush::cuda_backend
