// The updates for any dtype, layout and device. Half types compute in float32 and round once.

#include <rushlight/tensor_operators.h>

#include "ops/optimizer/bias_correction.h"

namespace rush::composite {
namespace {

Tensor widened(const Tensor& tensor) {
  return tensor.dtype() == kDouble ? tensor : tensor.to(kFloat);
}

Tensor with_weight_decay(const Tensor& grad, const Tensor& self, double weight_decay) {
  return weight_decay == 0 ? widened(grad) : widened(grad).add(widened(self), weight_decay);
}

// Sets `state` to `decay * state + weight * term`, and returns that before it is rounded.
Tensor accumulate(const Tensor& state, double decay, const Tensor& term, double weight) {
  Tensor sum = (widened(state) * decay).add(term, weight);
  state.copy_(sum);
  return sum;
}

}  // namespace

void _sgd_update_(const Tensor& self, const Tensor& grad, const Tensor& momentum_buffer, double lr,
                  double weight_decay, double momentum, double dampening, bool nesterov) {
  Tensor direction = with_weight_decay(grad, self, weight_decay);
  if (momentum_buffer.defined()) {
    const Tensor velocity = accumulate(momentum_buffer, momentum, direction, 1 - dampening);
    direction = nesterov ? direction.add(velocity, momentum) : velocity;
  }
  accumulate(self, 1, direction, -lr);
}

void _adagrad_update_(const Tensor& self, const Tensor& grad, const Tensor& sum, double lr,
                      double weight_decay, double eps) {
  const Tensor slope = with_weight_decay(grad, self, weight_decay);
  const Tensor squares = accumulate(sum, 1, slope * slope, 1);
  accumulate(self, 1, slope / (squares.sqrt() + eps), -lr);
}

void _rmsprop_update_(const Tensor& self, const Tensor& grad, const Tensor& square_avg,
                      const Tensor& grad_avg, const Tensor& momentum_buffer, double lr,
                      double weight_decay, double alpha, double momentum, double eps) {
  const Tensor slope = with_weight_decay(grad, self, weight_decay);
  Tensor spread = accumulate(square_avg, alpha, slope * slope, 1 - alpha);
  if (grad_avg.defined()) {
    const Tensor mean = accumulate(grad_avg, alpha, slope, 1 - alpha);
    spread = spread - mean * mean;
  }
  Tensor direction = slope / (spread.sqrt() + eps);
  if (momentum_buffer.defined()) direction = accumulate(momentum_buffer, momentum, direction, 1);
  accumulate(self, 1, direction, -lr);
}

void _adam_update_(const Tensor& self, const Tensor& grad, const Tensor& exp_avg,
                   const Tensor& exp_avg_sq, const Tensor& max_exp_avg_sq, double lr,
                   double weight_decay, bool decoupled, double beta1, double beta2, double eps,
                   int64_t step) {
  const Tensor slope = with_weight_decay(grad, self, decoupled ? 0 : weight_decay);
  const Tensor mean = accumulate(exp_avg, beta1, slope, 1 - beta1);
  Tensor squares = accumulate(exp_avg_sq, beta2, slope * slope, 1 - beta2);
  if (max_exp_avg_sq.defined()) {
    squares = squares.maximum(widened(max_exp_avg_sq));
    max_exp_avg_sq.copy_(squares);
  }
  const Tensor direction = mean / (squares.sqrt() / std::sqrt(bias_correction(beta2, step)) + eps);
  accumulate(self, decoupled ? 1 - lr * weight_decay : 1, direction,
             -lr / bias_correction(beta1, step));
}

}  // namespace rush::composite
