#pragma once

#include <initializer_list>

#include "core/overlap.h"
#include "kernels/_adagrad_update.h"
#include "kernels/_adam_update.h"
#include "kernels/_rmsprop_update.h"
#include "kernels/_sgd_update.h"
#include "ops/optimizer/bias_correction.h"
#include "ops/optimizer/update_settings.h"

namespace rush {

/// Takes the parameter, its gradient, and the states in the operator's order, which may be
/// undefined. Either all are float64, or each is float32, float16 or bfloat16.
using UpdateFunction = void(const UpdateSettings&, std::initializer_list<const TensorBase*>);

/// The optimizers' kernels, for a back end that does a step with `kUpdate`.
template <UpdateFunction* kUpdate>
class UpdateKernels {
 public:
  static void set(DeviceType device) {
    kernels::_sgd_update_.set(device, sgd, is_flat);
    kernels::_adagrad_update_.set(device, adagrad, is_flat);
    kernels::_rmsprop_update_.set(device, rmsprop, is_flat);
    kernels::_adam_update_.set(device, adam, is_flat);
  }

 private:
  static bool suits(const TensorBase& self, const TensorBase& other) {
    if (!other.defined()) return true;
    if (!other.is_floating_point() || (other.dtype() == kDouble) != (self.dtype() == kDouble)) {
      return false;
    }
    if (overlap_of(self, other) != Overlap::None) return false;
    return (self.is_contiguous() && other.is_contiguous()) || self.strides() == other.strides();
  }

  // Numbers have no say.
  template <class Number>
  static bool suits(const TensorBase& /*self*/, Number /*number*/) {
    return true;
  }

  // The kernels take tensors whose elements lie in one order, with no gaps.
  template <class... Others>
  static bool is_flat(const TensorBase& self, Others... others) {
    return self.is_non_overlapping_and_dense() && (suits(self, others) && ...);
  }

  static void sgd(const TensorBase& self, const TensorBase& grad, const TensorBase& momentum_buffer,
                  double lr, double weight_decay, double momentum, double dampening,
                  bool nesterov) {
    kUpdate({.kind = UpdateKind::Sgd,
             .lr = lr,
             .weight_decay = weight_decay,
             .momentum = momentum,
             .dampening = dampening,
             .nesterov = nesterov},
            {&self, &grad, &momentum_buffer});
  }

  static void adagrad(const TensorBase& self, const TensorBase& grad, const TensorBase& sum,
                      double lr, double weight_decay, double eps) {
    kUpdate({.kind = UpdateKind::Adagrad, .lr = lr, .weight_decay = weight_decay, .eps = eps},
            {&self, &grad, &sum});
  }

  static void rmsprop(const TensorBase& self, const TensorBase& grad, const TensorBase& square_avg,
                      const TensorBase& grad_avg, const TensorBase& momentum_buffer, double lr,
                      double weight_decay, double alpha, double momentum, double eps) {
    kUpdate({.kind = UpdateKind::RmsProp,
             .lr = lr,
             .weight_decay = weight_decay,
             .momentum = momentum,
             .square_decay = alpha,
             .eps = eps},
            {&self, &grad, &square_avg, &grad_avg, &momentum_buffer});
  }

  static void adam(const TensorBase& self, const TensorBase& grad, const TensorBase& exp_avg,
                   const TensorBase& exp_avg_sq, const TensorBase& max_exp_avg_sq, double lr,
                   double weight_decay, bool decoupled, double beta1, double beta2, double eps,
                   int64_t step) {
    kUpdate({.kind = UpdateKind::Adam,
             .lr = lr / bias_correction(beta1, step),
             .weight_decay = decoupled ? 0 : weight_decay,
             .shrink = decoupled ? 1 - lr * weight_decay : 1,
             .mean_decay = beta1,
             .square_decay = beta2,
             .root_scale = 1 / std::sqrt(bias_correction(beta2, step)),
             .eps = eps},
            {&self, &grad, &exp_avg, &exp_avg_sq, &max_exp_avg_sq});
  }
};

}  // namespace rush
