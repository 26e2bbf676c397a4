#include <cmath>

#include "backends/cuda/device/share.cuh"
#include "backends/cuda/optimizer/updates.h"
#include "backends/cuda/runtime/launch.h"

namespace rush::cuda_backend {
namespace {

constexpr int kParameter = 0;
constexpr int kGradient = 1;
constexpr int kFirstState = 2;
constexpr int kStates = Walk::kMaxOperands - kFirstState;

// `UpdateSettings` in the compute type. A weight is one less its decay, taken in float64.
template <class T>
struct Update {
  Update(const UpdateSettings& settings, const Walk& walk)
      : kind(settings.kind),
        nesterov(settings.nesterov),
        lr(settings.lr),
        weight_decay(settings.weight_decay),
        shrink(settings.shrink),
        momentum(settings.momentum),
        undamped(1 - settings.dampening),
        mean_decay(settings.mean_decay),
        mean_weight(1 - settings.mean_decay),
        square_decay(settings.square_decay),
        square_weight(1 - settings.square_decay),
        root_scale(settings.root_scale),
        eps(settings.eps) {
    for (int i = 0; i < kStates; ++i) has_state[i] = walk.operands[kFirstState + i].data != nullptr;
  }

  // Each of these advances the states, and gives the direction to move against.

  __device__ T sgd(T slope, T& velocity) const {
    if (!has_state[0]) return slope;
    velocity = velocity * momentum + slope * undamped;
    return nesterov ? velocity * momentum + slope : velocity;
  }

  __device__ T adagrad(T slope, T& sum) const {
    sum += slope * slope;
    return slope / (std::sqrt(sum) + eps);
  }

  __device__ T rmsprop(T slope, T& square, T& mean, T& velocity) const {
    const T term = slope * square_weight;
    square = square * square_decay + term * slope;
    mean = mean * square_decay + term;
    const T direction = slope / (std::sqrt(has_state[1] ? square - mean * mean : square) + eps);
    velocity = velocity * momentum + direction;
    return has_state[2] ? velocity : direction;
  }

  __device__ T adam(T slope, T& mean, T& square, T& peak) const {
    mean = mean * mean_decay + slope * mean_weight;
    square = square * square_decay + slope * square_weight * slope;
    if (!has_state[2] || !(peak > square)) peak = square;
    return mean / (std::sqrt(peak) * root_scale + eps);
  }

  __device__ void operator()(T& value, T slope, T& first, T& second, T& third) const {
    if (weight_decay != 0) slope += value * weight_decay;
    const T direction = kind == UpdateKind::Adam      ? adam(slope, first, second, third)
                        : kind == UpdateKind::Sgd     ? sgd(slope, first)
                        : kind == UpdateKind::RmsProp ? rmsprop(slope, first, second, third)
                                                      : adagrad(slope, first);
    value = value * shrink - lr * direction;
  }

  UpdateKind kind;
  bool nesterov;
  bool has_state[kStates];
  T lr, weight_decay, shrink;
  T momentum, undamped;
  T mean_decay, mean_weight, square_decay, square_weight;
  T root_scale, eps;
};

template <class T, class Share>
__global__ void update_kernel(const Walk walk, const Update<T> update) {
  using Types = std::conditional_t<std::is_same_v<T, double>, ElementTypes<double>,
                                   ElementTypes<float, Half, BFloat16>>;
  const Share share(walk);
  if (share.is_idle()) return;
  auto values = share.template read<Types, T>(kParameter);
  const auto slopes = share.template read<Types, T>(kGradient);
  Pack<T, Share::kItems> states[kStates] = {};
#pragma unroll
  for (int i = 0; i < kStates; ++i) {
    if (update.has_state[i]) states[i] = share.template read<Types, T>(kFirstState + i);
  }
#pragma unroll
  for (int item = 0; item < Share::kItems; ++item) {
    update(values[item], slopes[item], states[0][item], states[1][item], states[2][item]);
  }
  share.template write<Types>(kParameter, values);
#pragma unroll
  for (int i = 0; i < kStates; ++i) {
    if (update.has_state[i]) share.template write<Types>(kFirstState + i, states[i]);
  }
}

template <class T, class Share>
void update_with(const Walk& walk, const UpdateSettings& settings) {
  launch(update_kernel<T, Share>, Share::geometry(walk), walk, Update<T>(settings, walk));
}

}  // namespace

void update_elements(const Walk& walk, const UpdateSettings& settings) {
  if (walk.kind != WalkKind::Strided) return update_with<float, PackedShare>(walk, settings);
  if (walk.operands[kParameter].dtype == kDouble) {
    return update_with<double, StridedShare<1>>(walk, settings);
  }
  update_with<float, StridedShare<1>>(walk, settings);
}

}  // namespace rush::cuda_backend
