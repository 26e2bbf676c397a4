#include "optim/gradients.h"

#include <cmath>
#include <unordered_set>

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/nn/clip_grad.h>
#include <rushlight/ops/linalg_vector_norm.h>
#include <rushlight/ops/stack.h>

#include "core/check.h"

namespace rush::optim {

std::vector<Tensor> distinct_gradients(TensorList parameters) {
  std::vector<Tensor> gradients;
  std::unordered_set<const void*> seen;
  for (const Tensor& parameter : parameters) {
    const Tensor& grad = parameter.grad();
    if (grad.defined() && grad.numel() > 0 && seen.insert(&grad.impl()).second) {
      gradients.push_back(grad);
    }
  }
  return gradients;
}

double total_norm(TensorList gradients, double order) {
  if (gradients.empty()) return 0;
  std::vector<Tensor> norms;
  for (const Tensor& grad : gradients) {
    const auto dtype = grad.element_size() < 4 ? std::optional(kFloat) : std::nullopt;
    const Tensor norm = linalg_vector_norm(grad, order, std::nullopt, false, dtype);
    norms.push_back(norm.to(gradients[0].device()));
  }
  // One read for all, since each waits for a GPU.
  return linalg_vector_norm(stack(norms).to(kDouble), order).item<double>();
}

void scale_to_norm(TensorList gradients, double norm, double max_norm) {
  constexpr double kEps = 1e-6;  // PyTorch's guard against a norm of zero.
  const double factor = max_norm / (norm + kEps);
  if (factor >= 1) return;
  for (const Tensor& grad : gradients) grad.mul_(factor);
}

}  // namespace rush::optim

namespace rush::nn::utils {

double clip_grad_norm_(TensorList parameters, double max_norm, double norm_type,
                       bool error_if_nonfinite) {
  const NoGradGuard no_grad;
  const std::vector<Tensor> gradients = optim::distinct_gradients(parameters);
  const double norm = optim::total_norm(gradients, norm_type);
  check(!error_if_nonfinite || std::isfinite(norm),
        "clip_grad_norm_: the gradients' norm of order {} is {}, which is non-finite and cannot be "
        "clipped",
        norm_type, norm);
  optim::scale_to_norm(gradients, norm, max_norm);
  return norm;
}

void clip_grad_value_(TensorList parameters, double clip_value) {
  const NoGradGuard no_grad;
  for (const Tensor& grad : optim::distinct_gradients(parameters)) {
    grad.clamp_(Scalar(-clip_value), Scalar(clip_value));
  }
}

}  // namespace rush::nn::utils
