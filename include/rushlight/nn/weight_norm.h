#pragma once

#include <rushlight/nn/cloneable.h>

namespace rush::nn {
namespace detail {

/// The norm of each slice along `dim`, unrecorded.
Tensor slice_norms(const Tensor& weight, int64_t dim);
Tensor normalized_weight(const Tensor& direction, const Tensor& magnitude, int64_t dim);

}  // namespace detail

/// A `Layer`, such as `Linear` or `Conv1d`, that learns the magnitude `weight_g` and the direction
/// `weight_v` of its weight. Each slice along `dim` has its own magnitude; with -1 there is one in
/// all. The member `weight` is undefined: see `normalized_weight`.
template <class Layer>
class WeightNormImpl : public Cloneable<WeightNormImpl<Layer>, typename Layer::ContainedType> {
  using Plain = typename Layer::ContainedType;

 public:
  /// Starts from the weight of `layer`, and shares its other tensors.
  explicit WeightNormImpl(const Layer& layer, int64_t dim = 0)
      : Cloneable<WeightNormImpl, Plain>(*layer), dim_(dim) {
    split_weight();
  }

  template <class... Args>
  auto forward(const Args&... arguments) {
    // On a copy, so that threads may share this module, and it keeps no graph alive.
    Plain layer(static_cast<const Plain&>(*this));
    layer.weight = normalized_weight();
    return layer.forward(arguments...);
  }

  Tensor normalized_weight() const { return detail::normalized_weight(weight_v, weight_g, dim_); }

  void reset() override {
    Plain::reset();
    split_weight();
  }

  Tensor weight_g;
  Tensor weight_v;

 private:
  void split_weight() {
    weight_g = this->register_parameter("weight_g", detail::slice_norms(this->weight, dim_),
                                        this->weight.requires_grad());
    weight_v = this->register_parameter("weight_v", this->weight.detach().clone(),
                                        this->weight.requires_grad());
    this->parameters_.erase("weight");
    this->weight.reset();
  }

  int64_t dim_;
};

template <class Layer>
using WeightNorm = ModuleHolder<WeightNormImpl<Layer>>;

namespace utils {

/// As in `WeightNorm<Linear> layer = utils::weight_norm(Linear(3, 4));`.
template <class Layer>
WeightNorm<Layer> weight_norm(const Layer& layer, int64_t dim = 0) {
  return WeightNorm<Layer>(layer, dim);
}

}  // namespace utils
}  // namespace rush::nn
