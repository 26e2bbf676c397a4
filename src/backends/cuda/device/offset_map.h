#pragma once

#include <array>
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
    return (*this)(std::array<Index, 1>{{index}})[0];
  }

  /// Several at once, which reads the sizes and strides only once.
  template <size_t kCount>
  constexpr std::array<Offsets, kCount> operator()(std::array<Index, kCount> indices) const {
    std::array<Offsets, kCount> offsets{};
    const auto add = [&](size_t item, int dim, Index position) {
      for (int i = 0; i < kOperands; ++i) offsets[item].of[i] += position * strides_[dim][i];
    };
    // The outermost dimension needs no division, so a flat layout has none.
    int dim = 0;
#if defined(__CUDA_ARCH__)
#pragma unroll 1
#endif
    for (; dim + 1 < rank_; ++dim) {
      for (size_t item = 0; item < kCount; ++item) {
        const auto [outer, position] = sizes_[dim].divide(indices[item]);
        add(item, dim, position);
        indices[item] = outer;
      }
    }
    for (size_t item = 0; item < kCount; ++item) add(item, dim, indices[item]);
    return offsets;
  }

 private:
  int rank_ = 1;
  Divisor<Index> sizes_[kMaxDims - 1];
  Index strides_[kMaxDims][kOperands] = {};
};

}  // namespace rush::cuda_backend
