#include <algorithm>
#include <initializer_list>

#include <rushlight/parallel.h>

#include "backends/cpu/optimizer/flush_denormals.h"
#include "backends/cpu/optimizer/updates.h"
#include "core/overlap.h"
#include "kernels/_adagrad_update.h"
#include "kernels/_adam_update.h"
#include "kernels/_rmsprop_update.h"
#include "kernels/_sgd_update.h"
#include "ops/optimizer/bias_correction.h"

namespace rush::cpu {
namespace {

// Threads split whole blocks, so that their vectors stay aligned and share no cache line.
constexpr int64_t kBlock = 64;
constexpr int64_t kGrain = 8192;
// A square that is flushed has a root below 1e-19, which is nothing beside such an `eps`.
constexpr double kLeastEpsToFlush = 1e-15;

bool suits(const TensorBase& self, const TensorBase& other) {
  if (!other.defined()) return true;
  if (!other.is_floating_point() || (other.dtype() == kDouble) != (self.dtype() == kDouble)) {
    return false;
  }
  if (overlap_of(self, other) != Overlap::None) return false;
  return (self.is_contiguous() && other.is_contiguous()) || self.strides() == other.strides();
}

// Numbers have no say.
template <class Number>
bool suits(const TensorBase& /*self*/, Number /*number*/) {
  return true;
}

// The kernels take tensors whose elements lie in one order, with no gaps.
template <class... Others>
bool is_flat(const TensorBase& self, Others... others) {
  return self.is_non_overlapping_and_dense() && (suits(self, others) && ...);
}

void update(const UpdateSettings& settings, std::initializer_list<const TensorBase*> tensors) {
  UpdateRows rows;
  std::transform(tensors.begin(), tensors.end(), rows.begin(), [](const TensorBase* tensor) {
    return tensor->defined() ? UpdateRow{tensor->data_ptr(), tensor->dtype()} : UpdateRow{};
  });
  // The averages of a gradient that stays zero decay to denormals, and rounding keeps them there.
  const bool flush =
      settings.kind == UpdateKind::Sgd ? rows[2].data != nullptr : settings.eps >= kLeastEpsToFlush;
  const int64_t count = (*tensors.begin())->numel();
  parallel_for(0, (count + kBlock - 1) / kBlock, kGrain / kBlock, [&](int64_t first, int64_t end) {
    const FlushDenormals flushing(flush);
    update_elements(settings, rows, first * kBlock, std::min(end * kBlock, count));
  });
}

void sgd(const TensorBase& self, const TensorBase& grad, const TensorBase& momentum_buffer,
         double lr, double weight_decay, double momentum, double dampening, bool nesterov) {
  update({.kind = UpdateKind::Sgd,
          .lr = lr,
          .weight_decay = weight_decay,
          .momentum = momentum,
          .dampening = dampening,
          .nesterov = nesterov},
         {&self, &grad, &momentum_buffer});
}

void adagrad(const TensorBase& self, const TensorBase& grad, const TensorBase& sum, double lr,
             double weight_decay, double eps) {
  update({.kind = UpdateKind::Adagrad, .lr = lr, .weight_decay = weight_decay, .eps = eps},
         {&self, &grad, &sum});
}

void rmsprop(const TensorBase& self, const TensorBase& grad, const TensorBase& square_avg,
             const TensorBase& grad_avg, const TensorBase& momentum_buffer, double lr,
             double weight_decay, double alpha, double momentum, double eps) {
  update({.kind = UpdateKind::RmsProp,
          .lr = lr,
          .weight_decay = weight_decay,
          .momentum = momentum,
          .square_decay = alpha,
          .eps = eps},
         {&self, &grad, &square_avg, &grad_avg, &momentum_buffer});
}

void adam(const TensorBase& self, const TensorBase& grad, const TensorBase& exp_avg,
          const TensorBase& exp_avg_sq, const TensorBase& max_exp_avg_sq, double lr,
          double weight_decay, bool decoupled, double beta1, double beta2, double eps,
          int64_t step) {
  update({.kind = UpdateKind::Adam,
          .lr = lr / bias_correction(beta1, step),
          .weight_decay = decoupled ? 0 : weight_decay,
          .shrink = decoupled ? 1 - lr * weight_decay : 1,
          .mean_decay = beta1,
          .square_decay = beta2,
          .root_scale = 1 / std::sqrt(bias_correction(beta2, step)),
          .eps = eps},
         {&self, &grad, &exp_avg, &exp_avg_sq, &max_exp_avg_sq});
}

}  // namespace

void register_optimizer_kernels() {
  kernels::_sgd_update_.set(kCPU, sgd, is_flat);
  kernels::_adagrad_update_.set(kCPU, adagrad, is_flat);
  kernels::_rmsprop_update_.set(kCPU, rmsprop, is_flat);
  kernels::_adam_update_.set(kCPU, adam, is_flat);
}

}  // namespace rush::cpu
