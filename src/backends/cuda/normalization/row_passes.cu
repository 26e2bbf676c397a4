#include "backends/cuda/normalization/row_passes.h"

#include <cmath>

#include "backends/cuda/primitives/row.cuh"
#include "backends/cuda/runtime/launch.h"

namespace rush::cuda_backend {
namespace {

template <class Real>
__device__ Real element_at(const Elements& elements, int64_t index) {
  Real value;
  with_pointer<Real>(elements, [&](const auto* data) { value = load(data + index); });
  return value;
}

template <class Real>
__device__ void set_element(const Elements& elements, int64_t index, Real value) {
  with_pointer<Real>(elements, [&](auto* data) { store(data + index, value); });
}

// The input less `centre`, and zeros past the end of the row.
template <class Real>
__device__ __forceinline__ Held<Real> load_centred(const Share<Real>& share, const Elements& input,
                                                   RowPlace place, Real centre) {
  Held<Real> x = share.load(input, place);
  share.for_each([&](int i) { x[i] = i < share.count ? x[i] - centre : 0; });
  return x;
}

// Those of a thread's elements. A tile's take two passes over its registers, and are then merged by
// Chan's formula. Without `is_centred` the mean stays zero.
template <class Real>
struct OwnMoments {
  Real count = 0;
  Real mean = 0;
  Real squared_deviations = 0;

  __device__ __forceinline__ void take(const Held<Real>& x, const Share<Real>& share,
                                       bool is_centred) {
    const auto added = static_cast<Real>(share.count);
    Real sum = 0;
    share.for_each([&](int i) { sum += x[i]; });
    const Real own_mean = is_centred ? sum / added : 0;
    Real squares = 0;
    share.for_each([&](int i) {
      const Real deviation = i < share.count ? x[i] - own_mean : 0;
      squares += deviation * deviation;
    });
    const Real gap = own_mean - mean;
    const Real weight = added / (count + added);
    squared_deviations += squares + gap * (count * weight) * gap;
    mean += gap * weight;
    count += added;
  }
};

template <class Real>
__global__ void __launch_bounds__(kMostTeamThreads)
    normalize_rows_kernel(const RowPlan plan, const RowNorm call) {
  const Row<Real> row(plan);
  const auto width = static_cast<Real>(plan.shape.width);
  // Elements count from the row's first, since rounding a large mean loses much of the deviations.
  Real pivot = 0;
  if (call.is_centred && row.exists() && width > 0) {
    pivot = element_at<Real>(call.input, row.place().start);
    if (!std::isfinite(pivot)) pivot = 0;
  }

  Held<Real> x = {};
  OwnMoments<Real> own;
  row.for_each_share([&](const Share<Real>& share) {
    x = load_centred(share, call.input, row.place(), pivot);
    own.take(x, share, call.is_centred);
  });
  const Real mean = call.is_centred && width > 0 ? row.sum(own.mean * own.count) / width : 0;
  const Real gap = own.mean - mean;
  const Real variance = row.sum(own.squared_deviations + gap * own.count * gap) / width;
  const Real inverse_deviation = rsqrt(variance + static_cast<Real>(call.eps));
  if (call.is_centred && row.is_leader()) {
    set_element(call.means, row.index(), pivot + mean);
    set_element(call.inverse_deviations, row.index(), inverse_deviation);
  }

  row.for_each_share([&](const Share<Real>& share) {
    if (!row.stays_in_registers()) x = load_centred(share, call.input, row.place(), pivot);
    share.for_each([&](int i) { x[i] = (x[i] - mean) * inverse_deviation; });
    if (call.weight.data != nullptr) {
      const Held<Real> weight = share.load(call.weight);
      share.for_each([&](int i) { x[i] *= weight[i]; });
    }
    if (call.bias.data != nullptr) {
      const Held<Real> bias = share.load(call.bias);
      share.for_each([&](int i) { x[i] += bias[i]; });
    }
    share.store(x, call.result, row.place());
  });
}

struct SumPair {
  float first;
  float second;

  __device__ SumPair operator+(SumPair other) const {
    return {first + other.first, second + other.second};
  }
};

// With n the normalised input and h = grad * weight, a row's gradient is
// (h - mean(h) - n mean(h n)) / deviation. An RMS norm has no mean(h), and sums squares instead.
__global__ void __launch_bounds__(kMostTeamThreads)
    differentiate_rows_kernel(const RowPlan plan, const RowNormBackward call) {
  const Row<float> row(plan);
  const bool has_statistics = call.is_centred && row.exists();
  const float mean = has_statistics ? element_at<float>(call.means, row.index()) : 0;
  float scale = has_statistics ? element_at<float>(call.inverse_deviations, row.index()) : 0;
  Held<float> x = {};
  Held<float> h = {};
  const auto read = [&](const Share<float>& share) {
    h = share.load(call.grad, row.place());
    x = load_centred(share, call.input, row.place(), mean);
    if (call.weight.data == nullptr) return;
    const Held<float> weight = share.load(call.weight);
    // Were h not rounded, a row of one element would not cancel.
    share.for_each([&](int i) { h[i] = __fmul_rn(h[i], weight[i]); });
  };

  SumPair own = {};
  row.for_each_share([&](const Share<float>& share) {
    read(share);
    SumPair of_tile = {};
    share.for_each([&](int i) {
      of_tile = of_tile + SumPair{h[i] * x[i], call.is_centred ? h[i] : x[i] * x[i]};
    });
    own = own + of_tile;
  });
  const SumPair sums = row.sum(own);
  const float share_of_each = 1 / static_cast<float>(plan.shape.width);
  if (!call.is_centred) {
    scale = rsqrt(sums.second * share_of_each + static_cast<float>(call.eps));
    if (row.is_leader()) set_element(call.inverse_deviations, row.index(), scale);
  }
  if (call.of_input.data == nullptr) return;

  const float level = call.is_centred ? sums.second * share_of_each : 0;
  const float slope = sums.first * scale * share_of_each * scale;
  row.for_each_share([&](const Share<float>& share) {
    if (!row.stays_in_registers()) read(share);
    share.for_each([&](int i) { h[i] = (h[i] - level - x[i] * slope) * scale; });
    share.store(h, call.of_input, row.place());
  });
}

}  // namespace

void normalize_rows(const RowShape& shape, const RowNorm& call) {
  const RowPlan plan(shape, {call.input, call.weight, call.bias, call.result});
  launch(call.input.dtype == kDouble ? normalize_rows_kernel<double> : normalize_rows_kernel<float>,
         plan.geometry(), plan, call);
}

void differentiate_rows(const RowShape& shape, const RowNormBackward& call) {
  const RowPlan plan(shape, {call.grad, call.input, call.weight, call.of_input});
  launch(differentiate_rows_kernel, plan.geometry(), plan, call);
}

}  // namespace rush::cuda_backend
