// Whole layers of a transformer. They ask only for the sizes that nested tensors have too.

#include <array>

#include <rushlight/ops/_masked_softmax.h>
#include <rushlight/ops/_native_multi_head_attention.h>
#include <rushlight/ops/gelu.h>
#include <rushlight/ops/layer_norm.h>
#include <rushlight/ops/linear.h>
#include <rushlight/ops/scaled_dot_product_attention.h>
#include <rushlight/ops/to_padded_tensor.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "ops/attention/scale.h"
#include "ops/softmax/score_mask.h"

namespace rush::composite {
namespace {

// The query, the key and the value.
using Triple = std::array<Tensor, 3>;

Triple thirds(const Tensor& tensor, int64_t dim) {
  const int64_t size = tensor.size(dim) / 3;
  return {tensor.narrow(dim, 0, size), tensor.narrow(dim, size, size),
          tensor.narrow(dim, 2 * size, size)};
}

// From [batch, length, features] to [batch, heads, length, width].
Triple split_heads(Triple operands, int64_t heads) {
  const int64_t features = operands[0].size(-1);
  check(heads > 0 && features % heads == 0, "{} heads do not divide the {} features", heads,
        features);
  for (Tensor& operand : operands) {
    operand = operand.unflatten(-1, {heads, features / heads}).transpose(1, 2);
  }
  return operands;
}

Triple projected(Triple operands, const Tensor& weight, const Tensor& bias) {
  if (operands[0].is_same(operands[1]) && operands[0].is_same(operands[2])) {
    return thirds(linear(operands[0], weight, bias), -1);
  }
  const Triple weights = thirds(weight, 0);
  const Triple biases = thirds(bias, 0);
  for (size_t i = 0; i < 3; ++i) operands[i] = linear(operands[i], weights[i], biases[i]);
  return operands;
}

Tensor attention_weights(const Tensor& query, const Tensor& key, const Tensor& mask,
                         std::optional<int64_t> mask_type) {
  const Tensor scores = (query * attention_scale(query, {})).matmul(key.transpose(-2, -1));
  return mask.defined() ? _masked_softmax(scores, mask, -1, mask_type) : scores.softmax(-1);
}

Tensor attend(const Triple& operands, const Tensor& mask, std::optional<int64_t> mask_type) {
  const auto& [query, key, value] = operands;
  if (!mask.defined()) return scaled_dot_product_attention(query, key, value);
  const DimVector scores{query.size(0), query.size(1), query.size(2), key.size(2)};
  return scaled_dot_product_attention(query, key, value,
                                      aligned_score_mask(mask, scores, mask_type).logical_not());
}

}  // namespace

std::tuple<Tensor, Tensor, Tensor> _transform_bias_rescale_qkv(const Tensor& qkv,
                                                               const Tensor& qkv_bias,
                                                               int64_t num_heads) {
  check(qkv.dim() == 3 && qkv.size(2) % 3 == 0 && qkv_bias.sizes() == qkv.sizes().slice(2),
        "expected sizes [batch, length, 3 x features] and [3 x features], but got {} and {}",
        qkv.sizes(), qkv_bias.sizes());
  const auto [query, key, value] = split_heads(thirds(qkv + qkv_bias, -1), num_heads);
  return {(query * attention_scale(query, {})).contiguous(), key.contiguous(), value.contiguous()};
}

std::tuple<Tensor, Tensor> _native_multi_head_attention(
    const Tensor& query, const Tensor& key, const Tensor& value, int64_t embed_dim,
    int64_t num_head, const Tensor& qkv_weight, const Tensor& qkv_bias, const Tensor& proj_weight,
    const Tensor& proj_bias, const Tensor& mask, bool need_weights, bool average_attn_weights,
    std::optional<int64_t> mask_type) {
  check(query.dim() == 3 && query.size(2) == embed_dim && key.sizes() == query.sizes() &&
            value.sizes() == query.sizes(),
        "query, key and value must have the same sizes [batch, length, {}], but have {}, {} and {}",
        embed_dim, query.sizes(), key.sizes(), value.sizes());
  check(qkv_weight.dim() == 2 && qkv_weight.size(0) == 3 * embed_dim &&
            qkv_bias.sizes() == IntArrayRef(3 * embed_dim),
        "qkv_weight and qkv_bias must have {} rows, but have sizes {} and {}", 3 * embed_dim,
        qkv_weight.sizes(), qkv_bias.sizes());
  check(!mask.defined() || !query.is_nested(),
        "a nested tensor has no padding to mask, and takes no other mask. Pad it first");

  const Triple heads = split_heads(projected({query, key, value}, qkv_weight, qkv_bias), num_head);
  const Tensor excluded = mask.defined() ? mask.to(kBool) : Tensor();
  const auto merged = [&](const Tensor& context) {
    return linear(context.transpose(1, 2).flatten(2), proj_weight, proj_bias);
  };
  if (!need_weights) return {merged(attend(heads, excluded, mask_type)), Tensor()};

  Tensor weights = attention_weights(heads[0], heads[1], excluded, mask_type);
  const Tensor result = merged(weights.matmul(heads[2]));
  if (weights.is_nested()) weights = to_padded_tensor(weights, 0);
  return {result, average_attn_weights ? weights.mean({1}) : weights};
}

Tensor _transformer_encoder_layer_fwd(const Tensor& src, int64_t embed_dim, int64_t num_heads,
                                      const Tensor& qkv_weight, const Tensor& qkv_bias,
                                      const Tensor& proj_weight, const Tensor& proj_bias,
                                      bool use_gelu, bool norm_first, double eps,
                                      const Tensor& norm_weight_1, const Tensor& norm_bias_1,
                                      const Tensor& norm_weight_2, const Tensor& norm_bias_2,
                                      const Tensor& ffn_weight_1, const Tensor& ffn_bias_1,
                                      const Tensor& ffn_weight_2, const Tensor& ffn_bias_2,
                                      const Tensor& mask, std::optional<int64_t> mask_type) {
  const auto self_attention = [&](const Tensor& x) {
    return std::get<0>(rush::_native_multi_head_attention(x, x, x, embed_dim, num_heads, qkv_weight,
                                                          qkv_bias, proj_weight, proj_bias, mask,
                                                          false, false, mask_type));
  };
  const auto feed_forward = [&](const Tensor& x) {
    const Tensor hidden = linear(x, ffn_weight_1, ffn_bias_1);
    return linear(use_gelu ? gelu(hidden) : hidden.relu(), ffn_weight_2, ffn_bias_2);
  };
  const auto residual = [&](const Tensor& x, const auto& layer, const Tensor& weight,
                            const Tensor& bias) {
    const auto norm = [&](const Tensor& y) {
      return layer_norm(y, {embed_dim}, weight, bias, eps);
    };
    return norm_first ? layer(norm(x)) + x : norm(layer(x) + x);
  };
  return residual(residual(src, self_attention, norm_weight_1, norm_bias_1), feed_forward,
                  norm_weight_2, norm_bias_2);
}

}  // namespace rush::composite
