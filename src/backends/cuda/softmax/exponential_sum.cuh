#pragma once

#include <cmath>
#include <limits>
#include <numbers>

#include "backends/cuda/primitives/row.cuh"

namespace rush::cuda_backend {

template <class Real>
inline constexpr Real kMinusInfinity = -std::numeric_limits<Real>::infinity();

/// The largest of some scores, and the sum of exp(score - largest), found in one pass. Scores that
/// are all -inf have a sum of zero.
template <class Real>
struct ExponentialSum {
  Real largest = kMinusInfinity<Real>;
  Real sum = 0;

  /// Items past the end of the row must be -inf.
  __device__ __forceinline__ void take(const Held<Real>& scores, const Share<Real>& share) {
    Real top = largest;
    share.for_each([&](int i) { top = std::fmax(top, scores[i]); });
    raise_to(top);
    const Real shift = finite_shift();
    Real of_tile = 0;
    share.for_each([&](int i) { of_tile += term(scores[i] - shift); });
    sum += of_tile;
  }

  /// From a thread's scores to those of its whole row.
  __device__ void combine_across(const Row<Real>& row) {
    raise_to(row.reduce(largest, [](Real a, Real b) { return std::fmax(a, b); }));
    sum = row.sum(sum);
  }

  __device__ Real finite_shift() const { return largest == kMinusInfinity<Real> ? 0 : largest; }

 private:
  // A third of the instructions of `exp`. Its error grows only as the term ceases to matter.
  __device__ static float term(float gap) { return exp2f(gap * std::numbers::log2e_v<float>); }
  __device__ static double term(double gap) { return std::exp(gap); }

  __device__ void raise_to(Real top) {
    const Real before = largest;
    largest = top;
    sum *= term(before - finite_shift());
  }
};

/// Makes the items past the end of the row -inf.
template <class Real>
__device__ __forceinline__ Held<Real> load_scores(const Share<Real>& share, const Elements& scores,
                                                  RowPlace place) {
  Held<Real> held = share.load(scores, place);
#pragma unroll
  for (int i = 0; i < kHeldItems<Real>; ++i)
    held[i] = i < share.count ? held[i] : kMinusInfinity<Real>;
  return held;
}

}  // namespace rush::cuda_backend
