#pragma once

#include <cstdint>

#include "backends/cuda/device/divisor.h"

namespace rush::cuda_backend {

/// Turns the index of an element into its coordinates. The host makes it, and a kernel takes it by
/// value. Indices that fit 32 bits take a third of the arithmetic, with no second kernel for
/// others.
template <int kRank>
class Unravel {
 public:
  struct Coordinates {
    int64_t of[kRank];
    constexpr int64_t operator[](int dim) const { return of[dim]; }
  };

  Unravel() = default;
  /// The outermost comes first, as in a tensor.
  explicit Unravel(const int64_t (&sizes)[kRank]) : count_(sizes[0]) {
    for (int dim = 1; dim < kRank; ++dim) {
      count_ *= sizes[dim];
      const int64_t size = sizes[dim] > 0 ? sizes[dim] : 1;
      wide_[dim - 1] = Divisor<int64_t>(size);
      narrow_[dim - 1] = Divisor<int32_t>(size < INT32_MAX ? size : INT32_MAX);
    }
  }

  constexpr int64_t count() const { return count_; }

  constexpr Coordinates operator()(int64_t index) const {
    return index < INT32_MAX ? split(narrow_, static_cast<int32_t>(index)) : split(wide_, index);
  }

 private:
  template <class Index>
  static constexpr Coordinates split(const Divisor<Index> (&sizes)[kRank - 1], Index index) {
    Coordinates coordinates{};
    for (int dim = kRank - 1; dim > 0; --dim) {
      const auto parts = sizes[dim - 1].divide(index);
      coordinates.of[dim] = parts.remainder;
      index = parts.quotient;
    }
    coordinates.of[0] = index;
    return coordinates;
  }

  int64_t count_ = 0;
  Divisor<int32_t> narrow_[kRank - 1];
  Divisor<int64_t> wide_[kRank - 1];
};

}  // namespace rush::cuda_backend
