#pragma once

// A softmax that meets its scores a few at a time, and the result that it leads to.

#include "backends/cuda/attention/visibility.cuh"

namespace rush::cuda_backend {

/// For an argument that is not positive, where the hardware's power of two is exact enough.
__device__ __forceinline__ float decay(float exponent) {
  constexpr float kLog2OfE = 1.4426950408889634F;
  return exp2f(exponent * kLog2OfE);
}

struct OnlineSoftmax {
  float largest;
  /// Of the weights so far.
  float sum;

  __device__ static OnlineSoftmax start() { return {kHiddenScore, 0}; }

  /// Relative to the largest score, which must be at least `score`.
  __device__ float weight_of(float score) const {
    return decay(score - (largest == kHiddenScore ? 0 : largest));
  }

  /// Makes room for a score. All that was weighted before must be multiplied by what it returns.
  __device__ float raise_to(float score) {
    const float before = largest;
    largest = fmaxf(largest, score);
    const float factor = weight_of(before);
    sum *= factor;
    return factor;
  }
};

/// Some features of one query's result, over the keys so far.
template <class T>
struct Attended {
  OnlineSoftmax softmax;
  /// Weighted, and not yet divided by the sum.
  Features<T> values;

  __device__ void add(const Attended& other) {
    const float own = softmax.raise_to(other.softmax.largest);
    const float theirs = softmax.weight_of(other.softmax.largest);
    softmax.sum += other.softmax.sum * theirs;
#pragma unroll
    for (int i = 0; i < kPackSize<T>; ++i) values[i] = values[i] * own + other.values[i] * theirs;
  }
};

/// A query that sees no key gives zeros, unless it holds a NaN, whose scores were never computed.
template <class T>
__device__ float unattended(const HeadMatrix<T>& queries, int query) {
#pragma unroll 1
  for (int column = 0; column < queries.width; ++column) {
    const float feature = load(queries.at(query, column));
    if (feature != feature) return feature;
  }
  return 0;
}

/// Writes the features from `column` on. The first also write the statistics.
template <class T>
__device__ void write_result(const AttentionProblem& problem, const Head& head, int query,
                             int column, Attended<T> attended) {
  const auto [largest, sum] = attended.softmax;
  const bool sees_any = sum != 0;
  const float factor =
      sees_any ? 1 / sum : unattended(head.matrix<T>(problem.query, problem.key_width), query);
#pragma unroll
  for (int i = 0; i < kPackSize<T>; ++i) {
    attended.values[i] = sees_any ? attended.values[i] * factor : factor;
  }
  head.matrix<T>(problem.result, problem.value_width).write(query, column, attended.values);
  if (column != 0) return;
  const float first = sees_any ? largest : 0;
  const float second = sees_any ? logf(sum) : 0;
  if (problem.log_sums.data != nullptr) {
    *head.matrix<float>(problem.log_sums).at(query) = first + second;
  }
  if (problem.statistics.data != nullptr) {
    const HeadMatrix<float> statistics = head.matrix<float>(problem.statistics);
    *statistics.at(query, 0) = first;
    *statistics.at(query, 1) = second;
  }
}

/// The same, or else leaves the block's part for `join_parts`.
template <class T>
__device__ void write_result_or_part(const AttentionProblem& problem, const Head& head, int query,
                                     int column, const Attended<T>& attended) {
  if (problem.parts == nullptr) return write_result(problem, head, query, column, attended);
  const int64_t row = int64_t{head.index()} * problem.queries + query;
  float* const part = problem.parts + (row * gridDim.y + blockIdx.y) * problem.floats_per_part();
  if (column == 0) {
    part[0] = attended.softmax.largest;
    part[1] = attended.softmax.sum;
  }
#pragma unroll
  for (int i = 0; i < kPackSize<T>; ++i) {
    if (column + i < problem.value_width) part[2 + column + i] = attended.values[i];
  }
}

}  // namespace rush::cuda_backend
