#pragma once

#include <array>
#include <compare>
#include <cstdint>

#include <rushlight/scalar_type.h>

namespace rush::cuda_backend {

/// `batch` transforms of dense signals that follow each other. One of the dtypes may be real, and
/// then the other side holds the first half of the last dimension. It is all that picks a plan.
struct FftShape {
  static constexpr int kMostDims = 3;

  ScalarType source_dtype;
  ScalarType target_dtype;
  int64_t batch = 1;
  int rank = 0;
  std::array<long long, kMostDims> points = {};

  auto operator<=>(const FftShape&) const = default;
};

/// Unscaled. Both addresses are aligned as a complex number is, and may be equal if both sides are
/// complex. With a real target, the source is overwritten.
void run_cufft(const FftShape& shape, void* source, void* target, bool is_forward);

}  // namespace rush::cuda_backend
