#pragma once

// What the stand-ins of CUB's algorithms share: its two calls, and the checks of its documentation.

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <utility>

#include "cuda/simulator/device_work.h"

namespace rush::simulator {

struct DeviceRange {
  template <class T>
  DeviceRange(const T* data, size_t count)
      : first(reinterpret_cast<const char*>(data)), bytes(count * sizeof(T)) {}

  bool overlaps(const DeviceRange& other) const {
    return first < other.first + other.bytes && other.first < first + bytes;
  }

  const char* first;
  size_t bytes;
};

/// With no `memory` it only sets `bytes`. No two of `arrays` may overlap.
inline cudaError_t run_cub_algorithm(void* memory, size_t& bytes,
                                     std::initializer_list<DeviceRange> arrays, cudaStream_t stream,
                                     std::function<void()> work) {
  const size_t needed = 256 + arrays.begin()->bytes;
  if (memory == nullptr) {
    bytes = needed;
    return cudaSuccess;
  }
  if (bytes < needed) return cudaErrorInvalidValue;
  if (!is_device_memory(memory, needed)) fail("CUB's working memory is not on the device");
  for (const DeviceRange* array = arrays.begin(); array != arrays.end(); ++array) {
    if (!is_device_memory(array->first, array->bytes)) fail("CUB's array is not on the device");
    for (const DeviceRange* other = arrays.begin(); other != array; ++other) {
      if (array->overlaps(*other)) fail("CUB was given arrays that overlap");
    }
  }
  return enqueue(stream, [=, work = std::move(work)] {
    std::fill_n(static_cast<char*>(memory), needed, '\xA5');
    work();
  });
}

}  // namespace rush::simulator
