// A row asks for the distribution
//
//   wanted(c) = weight(c) ((1 - smoothing) [c is the target] + smoothing / classes)
//
// Its loss is -sum(wanted log(softmax)), and that loss's gradient is sum(wanted) softmax - wanted.
// The scores of an ignored row are not read.

#include "backends/cuda/loss/cross_entropy.h"

#include "backends/cuda/device/visit.h"
#include "backends/cuda/loss/targets.cuh"
#include "backends/cuda/primitives/whole_numbers.h"
#include "backends/cuda/runtime/launch.h"
#include "backends/cuda/runtime/scratch.h"
#include "backends/cuda/softmax/exponential_sum.cuh"

namespace rush::cuda_backend {
namespace {

struct WeightedLoss {
  double loss;
  double weight;

  __device__ WeightedLoss operator+(WeightedLoss other) const {
    return {loss + other.loss, weight + other.weight};
  }
};

// With their dtypes known, loads need no branch on it.
template <class T>
__device__ Elements typed(const void* data) {
  return {const_cast<void*>(data), dtype_of<T>()};
}

template <class T>
__device__ T weight_of(const CrossEntropy& call, int64_t label) {
  return call.weights.data != nullptr ? static_cast<const T*>(call.weights.data)[label] : 1;
}

// Zeros past the end of the row.
template <class T>
__device__ __forceinline__ Held<T> class_weights(const CrossEntropy& call, const Share<T>& share) {
  if (call.weights.data != nullptr) return share.load(typed<T>(call.weights.data));
  Held<T> ones;
#pragma unroll
  for (int i = 0; i < kHeldItems<T>; ++i) ones[i] = i < share.count ? 1 : 0;
  return ones;
}

template <class T>
__global__ void __launch_bounds__(kMostTeamThreads)
    find_row_losses(const RowPlan plan, const CrossEntropy call, const ClassTargets targets,
                    WeightedLoss* losses) {
  Row<T> row(plan);
  const int64_t label = row.exists() ? targets.at(row.index()) : ClassTargets::kIgnored;
  const bool is_ignored = label == ClassTargets::kIgnored;
  if (is_ignored) row.skip();
  const Elements scores = typed<T>(call.scores.data);
  ExponentialSum<T> total;
  row.for_each_share(
      [&](const Share<T>& share) { total.take(load_scores(share, scores, row.place()), share); });
  total.combine_across(row);
  const T log_sum = std::log(total.sum);

  T smoothed = 0;
  if (call.smoothing > 0) {
    row.for_each_share([&](const Share<T>& share) {
      const Held<T> x = share.load(scores, row.place());
      const Held<T> weights = class_weights(call, share);
      T of_tile = 0;
      share.for_each([&](int i) {
        if (i < share.count) of_tile += weights[i] * (total.largest - x[i] + log_sum);
      });
      smoothed += of_tile;
    });
    smoothed = row.sum(smoothed);
  }
  if (!row.is_leader()) return;

  T* const statistics = static_cast<T*>(call.statistics) + 2 * row.index();
  statistics[0] = is_ignored ? 0 : total.largest;
  // Scores that are all -inf have no softmax.
  statistics[1] = is_ignored || total.sum != 0 ? total.sum : std::numeric_limits<T>::quiet_NaN();
  WeightedLoss own = {};
  if (!is_ignored) {
    const T score = static_cast<const T*>(scores.data)[row.place().start + label];
    own.weight = weight_of<T>(call, label);
    own.loss = (1 - call.smoothing) * (total.largest - score + log_sum) * own.weight +
               call.smoothing * smoothed / static_cast<double>(plan.shape.width);
  }
  losses[row.index()] = own;
}

// One block.
template <class T>
__global__ void __launch_bounds__(kMostBlockThreads)
    add_up_losses(const CrossEntropy call, const WeightedLoss* losses, T* result) {
  WeightedLoss total = {};
  for (int64_t row = threadIdx.x; row < call.shape.count; row += blockDim.x) {
    total = total + losses[row];
    if (call.is_per_row) result[row] = static_cast<T>(losses[row].loss);
  }
  total = block_sum(total);
  if (threadIdx.x != 0) return;
  *static_cast<T*>(call.total_weight) = static_cast<T>(total.weight);
  if (!call.is_per_row) *result = static_cast<T>(total.loss / (call.is_mean ? total.weight : 1));
}

template <class T>
__global__ void __launch_bounds__(kMostTeamThreads)
    differentiate_row_losses(const RowPlan plan, const CrossEntropy call,
                             const ClassTargets targets, const T* grads, T* result) {
  const Row<T> row(plan);
  const bool smooths = call.smoothing > 0;
  const auto spread = static_cast<T>(call.smoothing) / static_cast<T>(plan.shape.width);
  auto total_spread = static_cast<T>(call.smoothing);
  if (smooths && call.weights.data != nullptr) {
    T own = 0;
    row.for_each_share([&](const Share<T>& share) {
      const Held<T> weights = class_weights(call, share);
      share.for_each([&](int i) { own += weights[i]; });
    });
    total_spread = spread * row.sum(own);
  }
  if (!row.exists()) return;

  const int64_t label = targets.at(row.index());
  const bool is_ignored = label == ClassTargets::kIgnored;
  const T grad = grads[call.is_per_row ? row.index() : 0] /
                 (call.is_mean ? *static_cast<const T*>(call.total_weight) : 1);
  const T of_target =
      is_ignored ? 0 : static_cast<T>(1 - call.smoothing) * weight_of<T>(call, label);
  const T* const statistics = static_cast<const T*>(call.statistics) + 2 * row.index();
  const T shift = statistics[0];
  const T factor = grad * (of_target + total_spread) / statistics[1];
  row.for_each_share([&](const Share<T>& share) {
    Held<T> x = {};
    if (!is_ignored) {
      x = share.load(typed<T>(call.scores.data), row.place());
      const int64_t distance = label - share.first_column;
      share.for_each([&](int i) {
        x[i] = std::exp(x[i] - shift) * factor;
        if (share.distance_of(i) == distance) x[i] -= grad * of_target;
      });
      if (smooths) {
        const Held<T> weights = class_weights(call, share);
        share.for_each([&](int i) { x[i] -= grad * spread * weights[i]; });
      }
    }
    share.store(x, typed<T>(result), row.place());
  });
}

ClassTargets targets_of(const CrossEntropy& call) {
  return {call.labels, call.shape.width, call.ignore_index};
}

}  // namespace

void find_cross_entropy(const CrossEntropy& call, void* loss) {
  const RowPlan plan(call.shape, {call.scores, call.weights});
  const Scratch losses(call.shape.count * sizeof(WeightedLoss));
  const int threads = std::max(power_of_two_for(call.shape.count, kMostBlockThreads), kWarpSize);
  visit_among<float, double>(call.scores.dtype, [&]<class T>() {
    launch(find_row_losses<T>, plan.geometry(), plan, call, targets_of(call),
           losses.as<WeightedLoss>());
    launch(add_up_losses<T>, {dim3(1), dim3(threads)}, call, losses.as<WeightedLoss>(),
           static_cast<T*>(loss));
  });
}

void differentiate_cross_entropy(const CrossEntropy& call, const void* grad, void* result) {
  const RowPlan plan(call.shape, {call.scores, call.weights, {result, call.scores.dtype}});
  visit_among<float, double>(call.scores.dtype, [&]<class T>() {
    launch(differentiate_row_losses<T>, plan.geometry(), plan, call, targets_of(call),
           static_cast<const T*>(grad), static_cast<T*>(result));
  });
}

}  // namespace rush::cuda_backend
