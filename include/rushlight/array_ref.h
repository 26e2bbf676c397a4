#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <type_traits>
#include <vector>

namespace rush {
namespace detail {
[[noreturn]] void throw_past_the_end(size_t index, size_t size);
}

/// A read-only view of consecutive elements that someone else owns. Use it for parameters: one
/// made from a braced list or a single value dangles at the end of the statement.
template <class T>
class ArrayRef {
 public:
  using value_type = T;
  using iterator = const T*;
  using const_iterator = const T*;

  constexpr ArrayRef() = default;
  constexpr ArrayRef(const T& element) : data_(&element), size_(1) {}
  constexpr ArrayRef(const std::initializer_list<T>& list)
      : ArrayRef(std::data(list), list.size()) {}
  template <size_t N>
  constexpr ArrayRef(const T (&array)[N]) : data_(array), size_(N) {}

  /// From `std::vector`, `std::array`, `DimVector` and the like.
  template <class Container>
    requires std::is_same_v<typename Container::value_type, T> &&
                 requires(const Container& container) { container.data(); }
  constexpr ArrayRef(const Container& container)
      : data_(container.data()), size_(container.size()) {}

  // A template, so that the 0 in `{0, 3}` is never taken for a null pointer.
  template <class Pointer>
    requires std::is_pointer_v<Pointer>
  constexpr ArrayRef(Pointer data, size_t size) : data_(data), size_(size) {}
  template <class Pointer>
    requires std::is_pointer_v<Pointer>
  constexpr ArrayRef(Pointer first, Pointer last) : data_(first), size_(last - first) {}

  constexpr const T* data() const { return data_; }
  constexpr size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr const T* begin() const { return data_; }
  constexpr const T* end() const { return data_ + size_; }
  constexpr auto rbegin() const { return std::make_reverse_iterator(end()); }
  constexpr auto rend() const { return std::make_reverse_iterator(begin()); }
  constexpr const T& front() const { return data_[0]; }
  constexpr const T& back() const { return data_[size_ - 1]; }
  constexpr const T& operator[](size_t index) const { return data_[index]; }
  /// Throws an `IndexError` past the end.
  constexpr const T& at(size_t index) const {
    if (index >= size_) detail::throw_past_the_end(index, size_);
    return data_[index];
  }

  constexpr ArrayRef slice(size_t start, size_t count) const {
    return ArrayRef(data_ + start, count);
  }
  constexpr ArrayRef slice(size_t start) const { return slice(start, size_ - start); }
  std::vector<T> vec() const { return std::vector<T>(begin(), end()); }

  constexpr bool equals(ArrayRef other) const {
    if (size_ != other.size_) return false;
    for (size_t i = 0; i < size_; ++i) {
      if (!(data_[i] == other.data_[i])) return false;
    }
    return true;
  }
  friend constexpr bool operator==(ArrayRef a, ArrayRef b) { return a.equals(b); }

 private:
  const T* data_ = nullptr;
  size_t size_ = 0;
};

using IntArrayRef = ArrayRef<int64_t>;

/// An `IntArrayRef` that may be absent, and still takes `{1, 2}` or `1` directly.
class OptionalIntArrayRef : public std::optional<IntArrayRef> {
 public:
  constexpr OptionalIntArrayRef() = default;
  constexpr OptionalIntArrayRef(std::nullopt_t) {}
  constexpr OptionalIntArrayRef(std::optional<IntArrayRef> list) : optional(list) {}
  constexpr OptionalIntArrayRef(const int64_t& element) : optional(IntArrayRef(element)) {}
  constexpr OptionalIntArrayRef(const std::initializer_list<int64_t>& list)
      : optional(IntArrayRef(list)) {}
  template <class Container>
    requires std::is_same_v<typename Container::value_type, int64_t> &&
             requires(const Container& container) { container.data(); }
  constexpr OptionalIntArrayRef(const Container& container) : optional(IntArrayRef(container)) {}
};

}  // namespace rush
