#pragma once

#include <array>
#include <initializer_list>
#include <iosfwd>
#include <optional>
#include <vector>

#include <rushlight/array_ref.h>

namespace rush {
namespace detail {
[[noreturn]] void throw_wrong_count(size_t expected, size_t given);
/// As a list, or as a plain number if there is just one.
std::ostream& print_expanded(std::ostream& stream, ArrayRef<int64_t> values);
std::ostream& print_expanded(std::ostream& stream, ArrayRef<double> values);
std::ostream& print_expanded(std::ostream& stream, ArrayRef<std::optional<int64_t>> values);
}  // namespace detail

/// A value for each of `D` dimensions. A single one stands for all: `3` is `{3, 3}`.
template <size_t D, class T = int64_t>
class ExpandingArray {
 public:
  ExpandingArray(T value) {
    for (T& element : values_) element = value;
  }
  /// Throws unless there are `D` values.
  ExpandingArray(ArrayRef<T> values) { assign(values); }
  ExpandingArray(std::initializer_list<T> values) { assign(ArrayRef<T>(values)); }
  ExpandingArray(const std::vector<T>& values) { assign(values); }
  ExpandingArray(const std::array<T, D>& values) : values_(values) {}

  size_t size() const noexcept { return D; }
  std::array<T, D>& operator*() { return values_; }
  const std::array<T, D>& operator*() const { return values_; }
  std::array<T, D>* operator->() { return &values_; }
  const std::array<T, D>* operator->() const { return &values_; }
  operator ArrayRef<T>() const { return values_; }

  friend std::ostream& operator<<(std::ostream& stream, const ExpandingArray& array) {
    return detail::print_expanded(stream, ArrayRef<T>(array.values_));
  }

 protected:
  template <class List>
  void assign(const List& values) {
    if (values.size() != D) detail::throw_wrong_count(D, values.size());
    for (size_t i = 0; i < D; ++i) values_[i] = values[i];
  }

 private:
  std::array<T, D> values_{};
};

/// The same, where any of the values may be `std::nullopt`.
template <size_t D, class T = int64_t>
class ExpandingArrayWithOptionalElem : public ExpandingArray<D, std::optional<T>> {
  using Base = ExpandingArray<D, std::optional<T>>;

 public:
  using Base::Base;
  ExpandingArrayWithOptionalElem(T value) : Base(std::optional<T>(value)) {}
  ExpandingArrayWithOptionalElem(ArrayRef<T> values) : Base(std::optional<T>()) {
    this->assign(values);
  }
  ExpandingArrayWithOptionalElem(std::initializer_list<T> values)
      : ExpandingArrayWithOptionalElem(ArrayRef<T>(values)) {}
  ExpandingArrayWithOptionalElem(const std::vector<T>& values)
      : ExpandingArrayWithOptionalElem(ArrayRef<T>(values)) {}
  ExpandingArrayWithOptionalElem(const std::array<T, D>& values)
      : ExpandingArrayWithOptionalElem(ArrayRef<T>(values)) {}
};

}  // namespace rush
