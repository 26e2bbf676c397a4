#include <rushlight/ops/scaled_dot_product_attention.h>

#include "ops/attention/attention_rules.h"

namespace rush {
namespace rules {

TensorSpec _attend_in_bfloat16(const TensorBase& query, const TensorBase& key,
                               const TensorBase& value, const TensorBase& attn_mask, bool is_causal,
                               std::optional<double> scale, bool enable_gqa) {
  return scaled_dot_product_attention(query, key, value, attn_mask, 0, is_causal, scale,
                                      enable_gqa);
}

}  // namespace rules

namespace composite {

Tensor _attend_in_bfloat16(const Tensor& query, const Tensor& key, const Tensor& value,
                           const Tensor& attn_mask, bool is_causal, std::optional<double> scale,
                           bool enable_gqa) {
  return rush::scaled_dot_product_attention(query, key, value, attn_mask, 0, is_causal, scale,
                                            enable_gqa);
}

}  // namespace composite
}  // namespace rush
