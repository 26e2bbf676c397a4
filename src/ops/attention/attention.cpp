#include <limits>

#include <rushlight/ops/_safe_softmax.h>
#include <rushlight/ops/arange.h>
#include <rushlight/ops/dropout.h>
#include <rushlight/ops/empty_strided.h>
#include <rushlight/ops/matmul.h>
#include <rushlight/ops/where.h>
#include <rushlight/tensor_operators.h>

#include "core/dtype_set.h"
#include "core/visit_dtype.h"
#include "internal_ops/_attend.h"
#include "ops/attention/attention_rules.h"
#include "ops/attention/scale.h"

namespace rush::composite {
namespace {

constexpr double kMinusInfinity = -std::numeric_limits<double>::infinity();

// The key or the value in the dtype of the arithmetic, with a head for each of the query's.
Tensor widened(const Tensor& shared, const Tensor& query, bool grouped) {
  const Tensor wide = shared.to(compute_dtype(shared.dtype()));
  if (!grouped || shared.size(-3) == query.size(-3)) return wide;
  DimVector sizes = wide.sizes();
  sizes.insert(sizes.end() - 2, query.size(-3) / shared.size(-3));
  return wide.unsqueeze(-3).expand(sizes).flatten(-4, -3);
}

Tensor masked_scores(const Tensor& query, const Tensor& key, const Tensor& mask, bool is_causal,
                     std::optional<double> scale) {
  Tensor scores =
      matmul(query.to(key.dtype()) * attention_scale(query, scale), key.transpose(-2, -1));
  if (is_causal) {
    const TensorOptions positions = query.options().dtype(kLong);
    const Tensor is_later =
        arange(key.size(-2), positions) > arange(query.size(-2), positions).unsqueeze(-1);
    scores = scores.masked_fill(is_later, kMinusInfinity);
  }
  if (!mask.defined()) return scores;
  return scores + (mask.dtype() == kBool ? where(mask, 0.0, kMinusInfinity) : mask);
}

Tensor conformed(const Tensor& result, const TensorSpec& spec) {
  if (result.dtype() == spec.dtype && result.strides() == spec.strides) return result;
  return empty_strided(spec.sizes, spec.strides, result.options().dtype(spec.dtype)).copy_(result);
}

}  // namespace

Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const Tensor& attn_mask, double dropout_p, bool is_causal,
                                    std::optional<double> scale, bool enable_gqa) {
  const TensorSpec spec = rules::scaled_dot_product_attention(
      query, key, value, attn_mask, dropout_p, is_causal, scale, enable_gqa);
  const bool trains = query.requires_grad() || key.requires_grad() || value.requires_grad();
  if (trains && dropout_p == 0 && !attn_mask.requires_grad() && is_ordinary(query.dtype()) &&
      is_tiled_attention(query)) {
    return std::get<0>(_attend(query, key, value, attn_mask, is_causal, scale, enable_gqa));
  }
  const Tensor scores =
      masked_scores(query, widened(key, query, enable_gqa), attn_mask, is_causal, scale);
  const Tensor weights = dropout(_safe_softmax(scores, -1), dropout_p, true);
  return conformed(matmul(weights, widened(value, query, enable_gqa)), spec);
}

std::tuple<Tensor, Tensor> _scaled_dot_product_flash_attention_for_cpu(
    const Tensor& query, const Tensor& key, const Tensor& value, double dropout_p, bool is_causal,
    const Tensor& attn_mask, std::optional<double> scale) {
  const auto specs = rules::_scaled_dot_product_flash_attention_for_cpu(
      query, key, value, dropout_p, is_causal, attn_mask, scale);
  const Tensor scores =
      masked_scores(query, widened(key, query, true), attn_mask, is_causal, scale);
  const Tensor log_sum = scores.logsumexp({-1});
  return {conformed(matmul(_safe_softmax(scores, -1), widened(value, query, true)), specs[0]),
          conformed(log_sum.masked_fill(log_sum == kMinusInfinity, 0), specs[1])};
}

// It finds the weights anew, since the second derivative needs their dependence on the operands.
std::tuple<Tensor, Tensor, Tensor> _attend_backward(const Tensor& grad, const Tensor& query,
                                                    const Tensor& key, const Tensor& value,
                                                    const Tensor& mask, const Tensor& /*attended*/,
                                                    const Tensor& /*statistics*/, bool is_causal,
                                                    std::optional<double> scale, bool enable_gqa) {
  const Tensor keys = widened(key, query, enable_gqa);
  const Tensor upstream = grad.to(keys.dtype());
  const Tensor weights = _safe_softmax(masked_scores(query, keys, mask, is_causal, scale), -1);
  const Tensor terms = weights * matmul(upstream, widened(value, query, enable_gqa).mT());
  const Tensor of_scores =
      (terms - weights * terms.sum({-1}, true)) * attention_scale(query, scale);
  return {matmul(of_scores, keys).to(query.dtype()),
          matmul(of_scores.mT(), query.to(keys.dtype())).to(query.dtype()),
          matmul(weights.mT(), upstream).to(query.dtype())};
}

std::tuple<Tensor, Tensor> _scaled_dot_product_attention_math(
    const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& attn_mask,
    double dropout_p, bool is_causal, const Tensor& dropout_mask, std::optional<double> scale,
    bool enable_gqa) {
  rules::scaled_dot_product_attention(query, key, value, attn_mask, dropout_p, is_causal, scale,
                                      enable_gqa);
  const Tensor keys = widened(key, query, enable_gqa);
  Tensor values = widened(value, query, enable_gqa);
  // Here PyTorch adds even a bool mask to the scores.
  const Tensor bias = attn_mask.defined() ? attn_mask.to(keys.dtype()) : Tensor();
  Tensor weights = _safe_softmax(masked_scores(query, keys, bias, is_causal, scale), -1);
  if (dropout_p > 0 && dropout_mask.defined()) {
    weights = weights.masked_fill(dropout_mask.logical_not(), 0);
    values = values / (1 - dropout_p);
  } else {
    weights = dropout(weights, dropout_p, true);
  }
  return {matmul(weights, values).to(query.dtype()), weights.to(query.dtype())};
}

}  // namespace rush::composite
