#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace rush::cpu {

void* take_scratch(size_t count, size_t element_size);
void return_scratch(void* data) noexcept;

/// Uninitialised working memory for a kernel, 64-byte aligned. Each thread keeps its blocks, so a
/// warm kernel allocates nothing and finds them in its own cache. Use it as a local variable only.
template <class T>
class Scratch {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  explicit Scratch(size_t count)
      : data_(static_cast<T*>(take_scratch(count, sizeof(T)))), size_(count) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { return_scratch(data_); }

  T* data() const { return data_; }
  size_t size() const { return size_; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }
  T& operator[](size_t index) const { return data_[index]; }

 private:
  T* data_;
  size_t size_;
};

}  // namespace rush::cpu
