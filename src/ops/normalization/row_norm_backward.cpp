// The gradients of layer norm and RMS norm, as formulas that can be differentiated in turn.

#include <array>

#include <rushlight/tensor_operators.h>

#include "core/shape.h"
#include "core/visit_dtype.h"
#include "ops/normalization/row_norm_terms.h"

namespace rush::composite {
namespace {

// As [rows, width], in the dtype of the arithmetic.
Tensor wide_rows(const Tensor& tensor, IntArrayRef shape) {
  const int64_t rows = checked_numel(tensor.sizes().slice(0, tensor.dim() - shape.size()));
  return tensor.reshape({rows, checked_numel(shape)}).to(compute_dtype(tensor.dtype()));
}

Tensor row_means(const Tensor& rows) { return rows.mean({1}, true); }

// Zero, with the derivatives of `tensor`.
Tensor variation_of(const Tensor& tensor) { return tensor - tensor.detach(); }

Tensor weighted(const Tensor& rows, const Tensor& weight) {
  return weight.defined() ? rows * weight.conj().flatten() : rows;
}

Tensor shaped_like(const Tensor& gradient, const Tensor& model) {
  const Tensor shaped = gradient.reshape(model.sizes());
  return (gradient.is_complex() ? shaped : shaped.to(model.dtype())).contiguous();
}

}  // namespace

std::tuple<Tensor, Tensor, Tensor> native_layer_norm_backward(
    const Tensor& grad_out, const Tensor& input, IntArrayRef normalized_shape, const Tensor& mean,
    const Tensor& rstd, const Tensor& weight, const Tensor& bias, std::array<bool, 3> output_mask) {
  const Tensor x = wide_rows(input, normalized_shape);
  const Tensor grad = wide_rows(grad_out, normalized_shape);
  // The saved statistics are constants, so they get back their dependence on the input. That
  // needs no `eps`, which this operator is not told.
  const Tensor centred = x - mean.reshape({x.size(0), 1}) - variation_of(row_means(x));
  const Tensor saved = rstd.reshape({x.size(0), 1}).type_as(x);
  const Tensor scale = saved * (1 + variation_of(row_means((centred * saved).square()))).rsqrt();
  const Tensor normalized = centred * scale;

  Tensor of_input;
  if (output_mask[0]) {
    const Tensor inner = weighted(grad, weight);
    of_input = shaped_like(
        (inner - row_means(inner) - normalized * row_means(inner * normalized)) * scale, input);
  }
  return {of_input, output_mask[1] ? shaped_like((grad * normalized).sum({0}), weight) : Tensor(),
          output_mask[2] ? shaped_like(grad.sum({0}), bias) : Tensor()};
}

std::tuple<Tensor, Tensor> _rms_norm_backward(const Tensor& grad_out, const Tensor& input,
                                              IntArrayRef normalized_shape, const Tensor& weight,
                                              std::optional<double> eps,
                                              std::array<bool, 2> output_mask) {
  const Tensor x = wide_rows(input, normalized_shape);
  const Tensor grad = wide_rows(grad_out, normalized_shape);
  const Tensor scale = (row_means(x * x) + rms_epsilon(x.dtype(), eps)).rsqrt().conj();
  const Tensor normalized = x.conj() * scale;

  Tensor of_input;
  if (output_mask[0]) {
    const Tensor inner = weighted(grad, weight);
    of_input = shaped_like((inner - normalized * row_means(inner * normalized)) * scale, input);
  }
  return {of_input, output_mask[1] ? shaped_like((grad * normalized).sum({0}), weight) : Tensor()};
}

}  // namespace rush::composite
