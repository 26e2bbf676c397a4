#pragma once

#include <cstddef>
#include <utility>

namespace rush::cuda_backend {

/// Uninitialised working memory on the current device, aligned to 256 bytes or more. It may be
/// destroyed as soon as its kernels are launched: only later work on the same stream reuses it.
class Scratch {
 public:
  Scratch() = default;
  /// No bytes give a null pointer.
  explicit Scratch(size_t bytes);
  Scratch(Scratch&& other) noexcept { swap(other); }
  Scratch& operator=(Scratch&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Scratch();

  void* data() const { return data_; }
  size_t bytes() const { return bytes_; }
  template <class T>
  T* as() const {
    return static_cast<T*>(data_);
  }

 private:
  void swap(Scratch& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    std::swap(device_, other.device_);
  }

  void* data_ = nullptr;
  size_t bytes_ = 0;
  int device_ = 0;
};

}  // namespace rush::cuda_backend
