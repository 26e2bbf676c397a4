#pragma once

namespace c10 {

/// The integers from `first` up to `last`, for a range-based `for`.
template <class Integer>
struct IntegerRange {
  struct Iterator {
    Integer value;

    constexpr Integer operator*() const { return value; }
    constexpr Iterator& operator++() {
      ++value;
      return *this;
    }
    constexpr bool operator==(const Iterator&) const = default;
  };

  constexpr Iterator begin() const { return {first}; }
  constexpr Iterator end() const { return {first < last ? last : first}; }

  Integer first;
  Integer last;
};

template <class First, class Integer>
constexpr IntegerRange<Integer> irange(First first, Integer last) {
  return {static_cast<Integer>(first), last};
}

template <class Integer>
constexpr IntegerRange<Integer> irange(Integer last) {
  return irange(0, last);
}

}  // namespace c10
