#include "backends/cuda/softmax/softmax_rows.h"

#include "backends/cuda/runtime/launch.h"
#include "backends/cuda/softmax/exponential_sum.cuh"

namespace rush::cuda_backend {
namespace {

// The flags of one row.
template <class Real>
class RowMask {
 public:
  __device__ RowMask(const ScoreMask& mask, const Row<Real>& row)
      : flags_(mask.flags),
        place_{flags_.data != nullptr && row.exists() ? mask.starts(row.index())[0] : 0,
               mask.stride} {}

  __device__ __forceinline__ void fill_excluded(const Share<Real>& share, Held<Real>& held,
                                                Real fill) const {
    if (flags_.data == nullptr) return;
    const auto flags = share.template load<uint8_t>(flags_, place_);
    share.for_each([&](int i) { held[i] = flags[i] != 0 ? fill : held[i]; });
  }

 private:
  Elements flags_;
  RowPlace place_;
};

template <class Real>
__global__ void __launch_bounds__(kMostTeamThreads)
    softmax_rows(const RowPlan plan, const Softmax call) {
  const Row<Real> row(plan);
  const RowMask<Real> mask(call.mask, row);
  Held<Real> x = {};
  const auto read = [&](const Share<Real>& share) {
    x = load_scores(share, call.scores, row.place());
    mask.fill_excluded(share, x, kMinusInfinity<Real>);
  };

  ExponentialSum<Real> total;
  row.for_each_share([&](const Share<Real>& share) {
    read(share);
    total.take(x, share);
  });
  total.combine_across(row);

  const bool is_log = call.kind == SoftmaxKind::Log;
  const Real shift = call.kind == SoftmaxKind::Safe ? total.finite_shift() : total.largest;
  const Real normalizer = is_log ? std::log(total.sum) : total.sum == 0 ? 0 : 1 / total.sum;
  row.for_each_share([&](const Share<Real>& share) {
    if (!row.stays_in_registers()) read(share);
    if (is_log) {
      share.for_each([&](int i) { x[i] = x[i] - shift - normalizer; });
    } else {
      share.for_each([&](int i) { x[i] = std::exp(x[i] - shift) * normalizer; });
    }
    share.store(x, call.result, row.place());
  });
}

// With y the output and g its gradient, softmax gives y (g - sum(g y)), and its logarithm gives
// g - e^y sum(g).
__global__ void __launch_bounds__(kMostTeamThreads)
    softmax_backward_rows(const RowPlan plan, const SoftmaxBackward call) {
  const Row<float> row(plan);
  const RowMask<float> mask(call.mask, row);
  const bool is_log = call.kind == SoftmaxKind::Log;
  Held<float> g = {};
  Held<float> y = {};
  const auto read = [&](const Share<float>& share) {
    g = share.load(call.grad, row.place());
    y = share.load(call.output, row.place());
  };

  float own = 0;
  row.for_each_share([&](const Share<float>& share) {
    read(share);
    float of_tile = 0;
    share.for_each([&](int i) { of_tile += g[i] * (is_log ? 1 : y[i]); });
    own += of_tile;
  });
  const float sum = row.sum(own);

  row.for_each_share([&](const Share<float>& share) {
    if (!row.stays_in_registers()) read(share);
    if (is_log) {
      share.for_each([&](int i) { g[i] -= std::exp(y[i]) * sum; });
    } else {
      share.for_each([&](int i) { g[i] = y[i] * (g[i] - sum); });
    }
    mask.fill_excluded(share, g, 0.0F);
    share.store(g, call.result, row.place());
  });
}

}  // namespace

void run_softmax(const RowShape& shape, const Softmax& call) {
  const RowPlan plan(shape, {call.scores, call.result, call.mask.flags}, call.mask.may_pack);
  launch(call.result.dtype == kDouble ? softmax_rows<double> : softmax_rows<float>, plan.geometry(),
         plan, call);
}

void run_softmax_backward(const RowShape& shape, const SoftmaxBackward& call) {
  const RowPlan plan(shape, {call.grad, call.output, call.result, call.mask.flags},
                     call.mask.may_pack);
  launch(softmax_backward_rows, plan.geometry(), plan, call);
}

}  // namespace rush::cuda_backend
