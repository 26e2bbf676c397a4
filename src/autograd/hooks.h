#pragma once

#include <mutex>

#include <rushlight/tensor.h>

namespace rush::autograd {

struct TensorState;
class Step;

/// A user's function of a gradient. It may be removed at any time, even by itself.
class Hook {
 public:
  using Function = std::function<Tensor(const Tensor&)>;

  explicit Hook(Function function)
      : function_(std::make_shared<const Function>(std::move(function))) {}

  /// Undefined if the hook has nothing to put in the place of `tensor`.
  Tensor operator()(const Tensor& tensor) const;
  void remove();

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Function> function_;
};

/// What sees the gradients that reach a step.
class Hooks {
 public:
  void add(uint32_t result, std::shared_ptr<Hook> hook);
  /// Adds the gradient to the `grad` of `tensor`, for as long as the step is that one's history.
  void retain_for(const std::shared_ptr<TensorState>& tensor);

  /// Calls the hooks in the order of their registration.
  void run(std::vector<Tensor>& gradients) const;
  void fill_retained(const Step& step, const std::vector<Tensor>& gradients) const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::pair<uint32_t, std::shared_ptr<Hook>>> hooks_;
  std::vector<std::weak_ptr<TensorState>> retaining_;
};

}  // namespace rush::autograd
