#pragma once

// The size of a word is the same for all threads, so a branch on it costs less than the compile
// time of a kernel for each size.

#include <cuda_runtime.h>

#include "backends/cuda/device/words.h"

namespace rush::cuda_backend {

/// Holds a word of any size, in its lowest bytes.
using Word = Pack<uint64_t>;

__device__ __forceinline__ Word load_word(const void* address, int bytes) {
  if (bytes == 16) return *static_cast<const Word*>(address);
  if (bytes == 8) return {*static_cast<const uint64_t*>(address), 0};
  if (bytes == 4) return {*static_cast<const uint32_t*>(address), 0};
  if (bytes == 2) return {*static_cast<const uint16_t*>(address), 0};
  return {*static_cast<const uint8_t*>(address), 0};
}

__device__ __forceinline__ void store_word(void* address, int bytes, const Word& word) {
  if (bytes == 16) {
    *static_cast<Word*>(address) = word;
  } else if (bytes == 8) {
    *static_cast<uint64_t*>(address) = word[0];
  } else if (bytes == 4) {
    *static_cast<uint32_t*>(address) = static_cast<uint32_t>(word[0]);
  } else if (bytes == 2) {
    *static_cast<uint16_t*>(address) = static_cast<uint16_t>(word[0]);
  } else {
    *static_cast<uint8_t*>(address) = static_cast<uint8_t>(word[0]);
  }
}

}  // namespace rush::cuda_backend
