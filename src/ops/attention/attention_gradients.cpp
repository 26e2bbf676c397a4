#include "ops/attention/attention_gradients.h"

#include <rushlight/ops/stack.h>
#include <rushlight/ops/zeros_like.h>

#include "internal_ops/_attend_backward.h"
#include "ops/attention/attention_rules.h"
#include "ops/check_like.h"

namespace rush {
namespace {

Tensor summed_like(const Tensor& by_head, const Tensor& shared) {
  if (shared.dim() < 3 || shared.size(-3) == by_head.size(-3)) return by_head;
  const int64_t heads = shared.size(-3);
  return by_head.unflatten(-3, {heads, by_head.size(-3) / heads}).sum({-3});
}

// The layout [batch, length, heads, width], in which PyTorch's operator returns its gradients.
Tensor heads_innermost(const Tensor& gradient) {
  return gradient.transpose(1, 2).contiguous().transpose(1, 2);
}

}  // namespace

gradients::AttentionGradients gradients::summed_over_groups(const AttentionGradients& by_head,
                                                            const Tensor& key,
                                                            const Tensor& value) {
  const auto& [of_query, of_key, of_value] = by_head;
  return {of_query, summed_like(of_key, key), summed_like(of_value, value)};
}

namespace composite {

gradients::AttentionGradients _scaled_dot_product_flash_attention_for_cpu_backward(
    const Tensor& grad_out, const Tensor& query, const Tensor& key, const Tensor& value,
    const Tensor& out, const Tensor& logsumexp, double dropout_p, bool is_causal,
    const Tensor& attn_mask, std::optional<double> scale) {
  const auto specs = rules::_scaled_dot_product_flash_attention_for_cpu(
      query, key, value, dropout_p, is_causal, attn_mask, scale);
  check_like("logsumexp", logsumexp, specs[1].sizes, specs[1].dtype);
  const Tensor statistics = stack({logsumexp, zeros_like(logsumexp)}, -1);
  const auto [of_query, of_key, of_value] =
      gradients::summed_over_groups(_attend_backward(grad_out, query, key, value, attn_mask, out,
                                                     statistics, is_causal, scale, true),
                                    key, value);
  return {heads_innermost(of_query), heads_innermost(of_key), heads_innermost(of_value)};
}

}  // namespace composite
}  // namespace rush
