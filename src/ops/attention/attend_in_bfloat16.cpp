#include <rushlight/ops/scaled_dot_product_attention.h>

namespace rush::composite {

Tensor _attend_in_bfloat16(const Tensor& query, const Tensor& key, const Tensor& value,
                           const Tensor& attn_mask, bool is_causal, std::optional<double> scale,
                           bool enable_gqa) {
  return rush::scaled_dot_product_attention(query, key, value, attn_mask, 0, is_causal, scale,
                                            enable_gqa);
}

}  // namespace rush::composite
