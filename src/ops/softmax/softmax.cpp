#include <limits>

#include <rushlight/ops/_log_softmax.h>
#include <rushlight/ops/_softmax.h>
#include <rushlight/ops/_softmax_backward_data.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/visit_dtype.h"
#include "internal_ops/_softmax_excluding.h"
#include "ops/softmax/score_mask.h"
#include "ops/softmax/softmax_rules.h"

namespace rush {

Tensor aligned_score_mask(const Tensor& mask, IntArrayRef scores,
                          std::optional<int64_t> mask_type) {
  constexpr int64_t kPadding = 1;
  constexpr int64_t kFull = 2;
  check(mask.dtype() == kBool, "the mask must be bool, but is {}", mask.dtype());
  if (mask.dim() != 2 || scores.size() != 4 || mask_type == kFull) {
    check(mask.sizes() == scores, "expected a mask of the scores' sizes {}, but got {}", scores,
          mask.sizes());
    return mask;
  }
  const bool is_padding = mask_type == kPadding;
  const DimVector expected{scores[is_padding ? 0 : 2], scores[3]};
  check(expected == mask.sizes(), "expected a mask of [{}, keys] = {}, but got {}",
        is_padding ? "batch" : "queries", expected, mask.sizes());
  return is_padding ? mask.unsqueeze(1).unsqueeze(1) : mask;
}

namespace composite {
namespace {

// `formula` gets the gradient and the output in the dtype of the arithmetic.
template <class Formula>
Tensor input_gradient(const Tensor& grad, const Tensor& output, int64_t dim, ScalarType input_dtype,
                      Formula formula) {
  const TensorSpec spec = rules::_softmax_backward_data(grad, output, dim, input_dtype);
  const ScalarType wide = compute_dtype(grad.dtype());
  return formula(grad.to(wide), output.to(wide)).to(spec.dtype).contiguous();
}

}  // namespace

Tensor softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  return _softmax(dtype ? self.to(*dtype) : self, dim, false);
}

Tensor log_softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  return _log_softmax(dtype ? self.to(*dtype) : self, dim, false);
}

Tensor _masked_softmax(const Tensor& self, const Tensor& mask, std::optional<int64_t> dim,
                       std::optional<int64_t> mask_type) {
  check<NotImplementedError>(self.is_floating_point(), "expected floating-point scores, but got {}",
                             self.dtype());
  return rush::_softmax_excluding(self, aligned_score_mask(mask, self.sizes(), mask_type),
                                  dim.value_or(-1));
}

Tensor _softmax_excluding(const Tensor& self, const Tensor& mask, int64_t dim) {
  return _softmax(self.masked_fill(mask, -std::numeric_limits<double>::infinity()), dim, false);
}

Tensor _softmax_excluding_backward(const Tensor& grad_output, const Tensor& output,
                                   const Tensor& mask, int64_t dim) {
  return rush::_softmax_backward_data(grad_output, output, dim, output.dtype())
      .masked_fill(mask, 0)
      .contiguous();
}

Tensor _softmax_backward_data(const Tensor& grad_output, const Tensor& output, int64_t dim,
                              ScalarType input_dtype) {
  return input_gradient(
      grad_output, output, dim, input_dtype,
      [&](const Tensor& g, const Tensor& y) { return y * (g - (g * y).sum({dim}, true)); });
}

Tensor _log_softmax_backward_data(const Tensor& grad_output, const Tensor& output, int64_t dim,
                                  ScalarType input_dtype) {
  return input_gradient(
      grad_output, output, dim, input_dtype,
      [&](const Tensor& g, const Tensor& y) { return g - y.exp() * g.sum({dim}, true); });
}

}  // namespace composite
}  // namespace rush
