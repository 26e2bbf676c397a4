#pragma once

// Kernels that only move elements do so in words of 1 to 16 bytes, as wide as alignment allows.

#include <cstdint>
#include <initializer_list>

#include "backends/cuda/device/pack.h"
#include "backends/cuda/device/strided_layout.h"

namespace rush::cuda_backend {

/// The widest word that divides `bytes` and to which all `addresses` are aligned.
inline int widest_word(int64_t bytes, std::initializer_list<const void*> addresses) {
  auto bits = static_cast<uint64_t>(bytes) | kPackBytes;
  for (const void* address : addresses) bits |= reinterpret_cast<uintptr_t>(address);
  return static_cast<int>(bits & (~bits + 1));
}

/// Rewrites `layout` so that a step moves one word between its first two operands, whose strides
/// then count bytes. Returns the word's size, which divides `alignment`. Several elements become
/// one word only where the other operands stand still.
int count_in_words(StridedLayout& layout, int64_t element_bytes, int alignment);

}  // namespace rush::cuda_backend
