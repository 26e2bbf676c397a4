#pragma once

#include <cstdint>
#include <cstring>
#include <initializer_list>

#include <rushlight/array_ref.h>

namespace rush {

/// A vector of sizes, strides or dimensions that allocates nothing for the usual ranks.
class DimVector {
 public:
  using value_type = int64_t;
  using iterator = int64_t*;
  using const_iterator = const int64_t*;

  DimVector() = default;
  explicit DimVector(size_t count, int64_t value = 0) { resize(count, value); }
  DimVector(IntArrayRef values) { append(values); }
  DimVector(std::initializer_list<int64_t> values) { append(values); }
  template <class Pointer>
    requires std::is_pointer_v<Pointer>
  DimVector(Pointer first, Pointer last) : DimVector(IntArrayRef(first, last)) {}

  DimVector(const DimVector& other) { *this = other; }
  DimVector(DimVector&& other) noexcept { take(other); }
  DimVector& operator=(const DimVector& other) {
    if (this == &other) return *this;
    if (is_inline() && other.is_inline()) {
      std::memcpy(inline_, other.inline_, sizeof inline_);
      size_ = other.size_;
    } else {
      clear();
      append(other);
    }
    return *this;
  }
  DimVector& operator=(DimVector&& other) noexcept {
    if (this == &other) return *this;
    release();
    take(other);
    return *this;
  }
  ~DimVector() { release(); }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t* data() { return data_; }
  const int64_t* data() const { return data_; }
  int64_t* begin() { return data_; }
  int64_t* end() { return data_ + size_; }
  const int64_t* begin() const { return data_; }
  const int64_t* end() const { return data_ + size_; }
  int64_t& operator[](size_t index) { return data_[index]; }
  const int64_t& operator[](size_t index) const { return data_[index]; }
  int64_t& front() { return data_[0]; }
  int64_t& back() { return data_[size_ - 1]; }
  int64_t front() const { return data_[0]; }
  int64_t back() const { return data_[size_ - 1]; }

  void clear() { size_ = 0; }
  void pop_back() { --size_; }
  void reserve(size_t capacity) {
    if (capacity > capacity_) grow(capacity);
  }
  void push_back(int64_t value) {
    reserve(size_ + 1);
    data_[size_++] = value;
  }
  void resize(size_t count, int64_t value = 0) {
    reserve(count);
    for (size_t i = size_; i < count; ++i) data_[i] = value;
    size_ = static_cast<uint32_t>(count);
  }
  /// `values` must not point into this vector.
  void append(IntArrayRef values) {
    reserve(size_ + values.size());
    for (const int64_t value : values) data_[size_++] = value;
  }
  int64_t* insert(const int64_t* position, int64_t value);
  int64_t* erase(const int64_t* position);

  friend bool operator==(const DimVector& a, const DimVector& b) {
    return IntArrayRef(a).equals(b);
  }
  friend bool operator==(const DimVector& a, IntArrayRef b) { return b.equals(a); }

 private:
  static constexpr uint32_t kInlineCapacity = 6;

  bool is_inline() const { return data_ == inline_; }
  void grow(size_t capacity);
  void release() {
    if (!is_inline()) delete[] data_;
  }
  void take(DimVector& other) {
    std::memcpy(inline_, other.inline_, sizeof inline_);
    data_ = other.is_inline() ? inline_ : other.data_;
    size_ = other.size_;
    capacity_ = other.capacity_;
    other.data_ = other.inline_;
    other.size_ = 0;
    other.capacity_ = kInlineCapacity;
  }

  int64_t* data_ = inline_;
  uint32_t size_ = 0;
  uint32_t capacity_ = kInlineCapacity;
  int64_t inline_[kInlineCapacity] = {};
};

}  // namespace rush
