#pragma once

// Raw bytes, in the order of the current stream. Zero bytes are allowed.

#include <cstddef>

namespace rush::cuda_backend {

/// Waits for the stream, and throws if a kernel recorded a fault. It cannot be captured.
void read_bytes(void* host, const void* device, size_t bytes);

template <class T>
T read_value(const T* device) {
  T value;
  read_bytes(&value, device, sizeof(T));
  return value;
}

/// `host` may be freed on return. It cannot be captured: pass a kernel's arguments by value.
void write_bytes(void* device, const void* host, size_t bytes);

/// Within the current device.
void copy_bytes(void* to, const void* from, size_t bytes);

void fill_bytes(void* device, unsigned char value, size_t bytes);

}  // namespace rush::cuda_backend
