#pragma once

#include <rushlight/nn/linear.h>

namespace rush::nn {

struct MultiheadAttentionOptions {
  MultiheadAttentionOptions(int64_t embed_dim, int64_t num_heads)
      : embed_dim_(embed_dim), num_heads_(num_heads), kdim_(embed_dim), vdim_(embed_dim) {}
  RUSH_ARG(int64_t, embed_dim);
  RUSH_ARG(int64_t, num_heads);
  RUSH_ARG(int64_t, kdim);
  RUSH_ARG(int64_t, vdim);
  RUSH_ARG(double, dropout) = 0;
  RUSH_ARG(bool, bias) = true;
  RUSH_ARG(bool, add_bias_kv) = false;
  RUSH_ARG(bool, add_zero_attn) = false;
};

class MultiheadAttentionImpl : public Cloneable<MultiheadAttentionImpl> {
 public:
  MultiheadAttentionImpl(int64_t embed_dim, int64_t num_heads);
  explicit MultiheadAttentionImpl(const MultiheadAttentionOptions& options);

  /// Inputs are [length, batch, features]. A float mask is added to the scores, and a bool mask is
  /// true where attention is forbidden. Returns the output and the attention weights; it is faster
  /// without `need_weights`.
  std::tuple<Tensor, Tensor> forward(const Tensor& query, const Tensor& key, const Tensor& value,
                                     const Tensor& key_padding_mask = {}, bool need_weights = true,
                                     const Tensor& attn_mask = {},
                                     bool average_attn_weights = true);
  void reset() override;
  void _reset_parameters();

  MultiheadAttentionOptions options;
  int64_t head_dim = 0;
  /// Whether `in_proj_weight` holds all three projections, rather than `q_proj_weight` and so on.
  bool _qkv_same_embed_dim = true;
  Tensor in_proj_weight;
  Tensor q_proj_weight;
  Tensor k_proj_weight;
  Tensor v_proj_weight;
  Tensor in_proj_bias;
  Tensor bias_k;
  Tensor bias_v;
  Linear out_proj = nullptr;
};
RUSH_MODULE(MultiheadAttention);

namespace functional {

struct MultiheadAttentionForwardFuncOptions {
  MultiheadAttentionForwardFuncOptions(int64_t embed_dim_to_check, int64_t num_heads,
                                       Tensor in_proj_weight, Tensor in_proj_bias, Tensor bias_k,
                                       Tensor bias_v, bool add_zero_attn, double dropout_p,
                                       Tensor out_proj_weight, Tensor out_proj_bias)
      : embed_dim_to_check_(embed_dim_to_check),
        num_heads_(num_heads),
        in_proj_weight_(std::move(in_proj_weight)),
        in_proj_bias_(std::move(in_proj_bias)),
        bias_k_(std::move(bias_k)),
        bias_v_(std::move(bias_v)),
        add_zero_attn_(add_zero_attn),
        dropout_p_(dropout_p),
        out_proj_weight_(std::move(out_proj_weight)),
        out_proj_bias_(std::move(out_proj_bias)) {}
  RUSH_ARG(int64_t, embed_dim_to_check);
  RUSH_ARG(int64_t, num_heads);
  RUSH_ARG(Tensor, in_proj_weight);
  RUSH_ARG(Tensor, in_proj_bias);
  RUSH_ARG(Tensor, bias_k);
  RUSH_ARG(Tensor, bias_v);
  RUSH_ARG(bool, add_zero_attn);
  RUSH_ARG(double, dropout_p);
  RUSH_ARG(Tensor, out_proj_weight);
  RUSH_ARG(Tensor, out_proj_bias);
  RUSH_ARG(bool, training) = true;
  RUSH_ARG(Tensor, key_padding_mask);
  RUSH_ARG(bool, need_weights) = true;
  RUSH_ARG(Tensor, attn_mask);
  RUSH_ARG(bool, use_separate_proj_weight) = false;
  RUSH_ARG(Tensor, q_proj_weight);
  RUSH_ARG(Tensor, k_proj_weight);
  RUSH_ARG(Tensor, v_proj_weight);
  RUSH_ARG(Tensor, static_k);
  RUSH_ARG(Tensor, static_v);
  RUSH_ARG(bool, average_attn_weights) = true;
};

std::tuple<Tensor, Tensor> multi_head_attention_forward(
    const Tensor& query, const Tensor& key, const Tensor& value,
    const MultiheadAttentionForwardFuncOptions& options);

}  // namespace functional
}  // namespace rush::nn
