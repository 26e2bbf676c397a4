#pragma once

#include <cstdint>

#include "backends/cuda/device/divisor.h"
#include "backends/cuda/device/strided_layout.h"

namespace rush::cuda_backend {

[[noreturn]] void fail_too_many_dims(int rank, int limit);

/// Turns the index of an element into its offset in each operand. The host makes it, and a kernel
/// takes it by value. With `int32_t` the layout must fit 32 bits; `int64_t` takes any, at about
/// three times the arithmetic.
template <int kOperands, class Index = int64_t>
class OffsetMap {
 public:
  /// The wide limit is PyTorch's.
  static constexpr int kMaxDims = sizeof(Index) == 4 ? StridedLayout::kMaxNarrowRank : 25;

  struct Offsets {
    Index of[kOperands];
    constexpr Index operator[](int operand) const { return of[operand]; }
  };

  OffsetMap() = default;
  /// Operands that the layout lacks stay at offset 0.
  explicit OffsetMap(const StridedLayout& layout) : rank_(layout.rank()) {
    if (rank_ > kMaxDims) fail_too_many_dims(rank_, kMaxDims);
    for (int dim = 0; dim < rank_; ++dim) {
      if (dim + 1 < rank_) sizes_[dim] = Divisor<Index>(layout.sizes[dim]);
      for (int i = 0; i < kOperands && i < layout.operand_count; ++i) {
        strides_[dim][i] = static_cast<Index>(layout.strides[i][dim]);
      }
    }
  }

  constexpr Offsets operator()(Index index) const {
    Offsets offsets{};
    // The outermost dimension needs no division, so a flat layout has none.
    int dim = 0;
    for (; dim + 1 < rank_; ++dim) {
      const auto [outer, position] = sizes_[dim].divide(index);
      for (int i = 0; i < kOperands; ++i) offsets.of[i] += position * strides_[dim][i];
      index = outer;
    }
    for (int i = 0; i < kOperands; ++i) offsets.of[i] += index * strides_[dim][i];
    return offsets;
  }

 private:
  int rank_ = 1;
  Divisor<Index> sizes_[kMaxDims - 1];
  Index strides_[kMaxDims][kOperands] = {};
};

}  // namespace rush::cuda_backend
