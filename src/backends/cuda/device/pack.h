#pragma once

#include <cstddef>
#include <cstdint>

namespace rush::cuda_backend {

/// The widest load or store of one thread.
inline constexpr int kPackBytes = 16;

/// How many `T` fill one.
template <class T>
inline constexpr int kPackSize = kPackBytes / sizeof(T);

/// Consecutive elements that move together. `kCount` is a power of two.
template <class T, int kCount = kPackSize<T>>
struct alignas(sizeof(T) * kCount < kPackBytes ? sizeof(T) * kCount : kPackBytes) Pack {
  T items[kCount];

  constexpr T& operator[](int index) { return items[index]; }
  constexpr const T& operator[](int index) const { return items[index]; }
};

/// `bytes` is a power of two.
inline bool is_aligned(const void* address, size_t bytes = kPackBytes) {
  return (reinterpret_cast<uintptr_t>(address) & (bytes - 1)) == 0;
}

}  // namespace rush::cuda_backend
