#pragma once

// Which keys a query sees.

#include <climits>
#include <cmath>

#include "backends/cuda/attention/heads.cuh"

namespace rush::cuda_backend {

inline constexpr float kHiddenScore = -std::numeric_limits<float>::infinity();

/// Keys or queries from `begin` up to, but without, `end`.
struct Span {
  int begin;
  int end;

  /// The empty span that joining leaves no mark of.
  __device__ static Span none() { return {INT_MAX, 0}; }

  __device__ Span within(Span other) const {
    return {begin > other.begin ? begin : other.begin, end < other.end ? end : other.end};
  }

  /// A bit for each of the `count` places from `first` on, set if the span holds it.
  __device__ unsigned bits_from(int first, int count) const {
    const Span part = within({first, first + count});
    if (part.begin >= part.end) return 0;
    return UINT_MAX >> (32 - (part.end - part.begin)) << (part.begin - first);
  }

  /// This block's share, where the blocks along y divide the span in multiples of `step`.
  __device__ Span share_of_block(int step) const {
    if (begin >= end) return {0, 0};
    const int shares = static_cast<int>(gridDim.y);
    const int length = ((end - begin - 1) / (shares * step) + 1) * step;
    const int first = begin + static_cast<int>(blockIdx.y) * length;
    return within({first, first + length});
  }
};

struct JoinSpans {
  __device__ Span operator()(Span a, Span b) const {
    return {a.begin < b.begin ? a.begin : b.begin, a.end > b.end ? a.end : b.end};
  }
};

/// Those that causality and the bounds leave. The mask may hide more.
__device__ inline Span keys_in_reach(const AttentionProblem& problem, const Head& head, int query) {
  Span span{0, problem.is_causal && query < problem.keys ? query + 1 : problem.keys};
  if (problem.first.data != nullptr) {
    const int64_t first = *head.matrix<int64_t>(problem.first).at(query);
    if (first >= span.end) return Span::none();
    if (first > 0) span.begin = static_cast<int>(first);
  }
  if (problem.last.data != nullptr) {
    const int64_t last = *head.matrix<int64_t>(problem.last).at(query);
    if (last < span.begin) return Span::none();
    if (last < span.end) span.end = static_cast<int>(last) + 1;
  }
  return span;
}

/// One row or one column of a head's mask, if there is a mask.
class MaskLine {
 public:
  __device__ static MaskLine row(const AttentionProblem& problem, const Head& head, int query) {
    const HeadMatrices& mask = problem.mask;
    return {problem, head.offset_in(mask) + query * mask.row_stride, mask.column_stride};
  }
  __device__ static MaskLine column(const AttentionProblem& problem, const Head& head, int key) {
    const HeadMatrices& mask = problem.mask;
    return {problem, head.offset_in(mask) + key * mask.column_stride, mask.row_stride};
  }

  __device__ bool hides(int place) const {
    return dtype_ == kBool && static_cast<const uint8_t*>(data_)[start_ + place * stride_] == 0;
  }

  /// Those of `bits`, which stand for the places from `first` on, that it does not hide.
  __device__ unsigned shown_among(unsigned bits, int first, int count) const {
    if (dtype_ != kBool) return bits;
    unsigned hidden = 0;
#pragma unroll 8
    for (int i = 0; i < count; ++i) {
      if ((bits >> i & 1) != 0 && hides(first + i)) hidden |= 1U << i;
    }
    return bits & ~hidden;
  }

  __device__ bool adds() const { return dtype_ != kBool && dtype_ != ScalarType::Undefined; }

  /// With one rounding, so that the backward pass finds the same beside a huge negative number.
  __device__ float score(float product, float scale, int place) const {
    if (!adds()) return product * scale;
    return fmaf(product, scale, load_as_float(data_, dtype_, start_ + place * stride_));
  }

 private:
  __device__ MaskLine(const AttentionProblem& problem, int64_t start, int64_t stride)
      : data_(problem.mask.data), dtype_(problem.mask_dtype), start_(start), stride_(stride) {}

  const void* data_;
  ScalarType dtype_;
  int64_t start_;
  int64_t stride_;
};

}  // namespace rush::cuda_backend
