#pragma once

// What the source of every fused kernel begins with. Only NVRTC compiles it, so it has no standard
// library. The build puts the text of all that it includes into the back end.

#include "backends/cuda/fusion/half_conversions.cuh"
#include "backends/cuda/fusion/word.h"
#include "ops/activation/activation_formulas.h"
#include "ops/activation/backward_formulas.h"
#include "ops/pointwise/arithmetic_formulas.h"
#include "ops/pointwise/elementary_formulas.h"
#include "ops/pointwise/logic_formulas.h"
#include "ops/pointwise/rounding_formulas.h"

namespace rush::fused {

using cuda_backend::Word;

template <class T>
struct Element {
  T bits;

  template <class Number>
  __device__ static Element of(Number number) {
    return {static_cast<T>(number)};
  }
  __device__ T number() const { return bits; }
};

using UInt8 = Element<unsigned char>;
using Int8 = Element<signed char>;
using Int16 = Element<short>;
using Int32 = Element<int>;
using Int64 = Element<long long>;
using Float32 = Element<float>;
using Float64 = Element<double>;

struct Float16 {
  unsigned short bits;

  __device__ static Float16 of(float number) { return {float16_bits(number)}; }
  __device__ float number() const { return float16_value(bits); }
};

struct BFloat16 {
  unsigned short bits;

  __device__ static BFloat16 of(float number) { return {bfloat16_bits(number)}; }
  __device__ float number() const { return bfloat16_value(bits); }
};

/// Any byte but 0 is true.
struct Bool {
  unsigned char bits;

  __device__ static Bool of(bool number) { return {number}; }
  __device__ bool number() const { return bits != 0; }
};

/// Not from a floating type to an integer one, which C++ leaves undefined for some values.
template <class To, class From>
__device__ To cast(From element) {
  return To::of(element.number());
}

/// A thread's neighbouring elements of one tensor.
template <class T, int kCount>
struct alignas(sizeof(T) * kCount < 16 ? sizeof(T) * kCount : 16) Items {
  T at[kCount];
};

/// `kIsPacked` says that the stride is 1, and that the first element is aligned as `Items` are.
template <class T, int kCount, bool kIsPacked, class Index>
__device__ Items<T, kCount> read(Word tensor, Index offset, Index stride) {
  const T* const first = static_cast<const T*>(tensor.address) + offset;
  if (kIsPacked) return *reinterpret_cast<const Items<T, kCount>*>(first);
  Items<T, kCount> items;
#pragma unroll
  for (int i = 0; i < kCount; ++i) items.at[i] = first[i * stride];
  return items;
}

template <bool kIsPacked, class T, int kCount, class Index>
__device__ void write(Word tensor, Index offset, Index stride, const Items<T, kCount>& items) {
  T* const first = static_cast<T*>(tensor.address) + offset;
  if (kIsPacked) {
    *reinterpret_cast<Items<T, kCount>*>(first) = items;
    return;
  }
#pragma unroll
  for (int i = 0; i < kCount; ++i) first[i * stride] = items.at[i];
}

}  // namespace rush::fused
