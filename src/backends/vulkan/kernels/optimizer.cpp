#include "backends/vulkan/primitives/term.h"
#include "ops/optimizer/update_kernels.h"

namespace rush::vulkan_backend {
namespace {

// Gives `state` its next value, and returns that as it was before any rounding to a half type.
Term advance(const TensorBase& state, const Term& next) {
  const View exact = isReducedFloatingType(state.dtype()) ? stored(next) : View();
  assign(state, exact.is_absent() ? next : exact);
  return exact.is_absent() ? View(state) : exact;
}

// Each of these advances its states, and gives the direction to move against.
struct Directions {
  Term sgd() const {
    if (!first.defined()) return slope;
    const Term velocity =
        advance(first, multiply_add(slope * (1 - by.dampening), first, by.momentum));
    return by.nesterov ? multiply_add(slope, velocity, by.momentum) : velocity;
  }

  Term adagrad() const {
    return slope / (sqrt(advance(first, multiply_add(first, slope, slope))) + by.eps);
  }

  Term rmsprop() const {
    Term spread = average(first, slope * slope, by.square_decay);
    if (second.defined()) {
      const Term mean = average(second, slope, by.square_decay);
      spread = spread - mean * mean;
    }
    const Term direction = slope / (sqrt(spread) + by.eps);
    return third.defined() ? advance(third, multiply_add(direction, third, by.momentum))
                           : direction;
  }

  Term adam() const {
    const Term mean = average(first, slope, by.mean_decay);
    Term peak = average(second, slope * slope, by.square_decay);
    if (third.defined()) peak = advance(third, where(third > peak, third, peak));
    return mean / multiply_add(by.eps, sqrt(peak), by.root_scale);
  }

  static Term average(const TensorBase& state, const Term& term, double decay) {
    return advance(state, multiply_add(term * (1 - decay), state, decay));
  }

  const UpdateSettings& by;
  Term slope;
  TensorBase first;
  TensorBase second;
  TensorBase third;
};

void update(const UpdateSettings& settings, std::initializer_list<const TensorBase*> tensors) {
  const auto at = [&](size_t index) {
    return index < tensors.size() ? *tensors.begin()[index] : TensorBase();
  };
  const Term value = at(0);
  const Term slope =
      settings.weight_decay == 0 ? at(1) : multiply_add(at(1), value, settings.weight_decay);
  const Directions directions{settings, slope, at(2), at(3), at(4)};
  // In the order of `UpdateKind`.
  constexpr Term (Directions::* kKinds[])()
      const = {&Directions::sgd, &Directions::adagrad, &Directions::rmsprop, &Directions::adam};
  const Term direction = (directions.*kKinds[static_cast<size_t>(settings.kind)])();
  assign(at(0), multiply_add(value * settings.shrink, -settings.lr, direction));
}

}  // namespace

void register_optimizer_kernels() { UpdateKernels<update>::set(kVulkan); }

}  // namespace rush::vulkan_backend
