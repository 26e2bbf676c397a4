#include <cmath>
#include <limits>

#include <rushlight/nn/attention.h>
#include <rushlight/nn/init.h>
#include <rushlight/ops/cat.h>
#include <rushlight/ops/dropout.h>
#include <rushlight/ops/linear.h>
#include <rushlight/ops/pad.h>
#include <rushlight/ops/scaled_dot_product_attention.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/shape.h"
#include "nn/new_parameter.h"

namespace rush::nn {
namespace {

using Options = functional::MultiheadAttentionForwardFuncOptions;

struct Operands {
  Tensor query;
  Tensor key;
  Tensor value;
};

void check_heads(int64_t features, int64_t heads) {
  check<ValueError>(features > 0 && heads > 0 && features % heads == 0,
                    "embed_dim must be a positive multiple of num_heads, but they are {} and {}",
                    features, heads);
}

void check_operands(const Operands& given, const Options& options) {
  const auto& [query, key, value] = given;
  check_heads(options.embed_dim_to_check(), options.num_heads());
  check<ValueError>(query.dim() == 3 && key.dim() == 3 && value.dim() == 3 &&
                        query.size(2) == options.embed_dim_to_check() &&
                        key.size(1) == query.size(1) &&
                        key.sizes().slice(0, 2) == value.sizes().slice(0, 2),
                    "attention needs a query of [targets, batch, {}], and a key and value of "
                    "[sources, batch, features], but got {}, {} and {}",
                    options.embed_dim_to_check(), query.sizes(), key.sizes(), value.sizes());
  check<ValueError>(options.bias_k().defined() == options.bias_v().defined(),
                    "give both bias_k and bias_v, or neither");
  check<ValueError>(!options.bias_k().defined() ||
                        !(options.static_k().defined() || options.static_v().defined()),
                    "bias_k and bias_v cannot be used with static_k or static_v");
}

// Inputs that are one tensor share one product.
Operands projected(const Operands& given, const Options& options) {
  const auto& [query, key, value] = given;
  const int64_t width = options.embed_dim_to_check();
  const auto thirds = [&](const Tensor& packed, int64_t first, int64_t count) {
    return packed.defined() && count < 3 ? packed.narrow(0, first * width, count * width) : packed;
  };
  const Tensor& bias = options.in_proj_bias();
  if (options.use_separate_proj_weight()) {
    return {linear(query, options.q_proj_weight(), thirds(bias, 0, 1)),
            linear(key, options.k_proj_weight(), thirds(bias, 1, 1)),
            linear(value, options.v_proj_weight(), thirds(bias, 2, 1))};
  }
  const auto project = [&](const Tensor& input, int64_t first, int64_t count) {
    return linear(input, thirds(options.in_proj_weight(), first, count),
                  thirds(bias, first, count));
  };
  if (!key.is_same(value)) return {project(query, 0, 1), project(key, 1, 1), project(value, 2, 1)};
  if (query.is_same(key)) {
    const std::vector<Tensor> all = project(query, 0, 3).chunk(3, -1);
    return {all[0], all[1], all[2]};
  }
  const std::vector<Tensor> pair = project(key, 1, 2).chunk(2, -1);
  return {project(query, 0, 1), pair[0], pair[1]};
}

// From [length, batch, features] to [batch, heads, length, features of a head].
Tensor split_heads(const Tensor& sequence, int64_t heads) {
  return sequence.unflatten(2, {heads, sequence.size(2) / heads}).permute({1, 2, 0, 3});
}

// The keys or the values, split into heads, with the further positions that the options ask for.
Tensor sources(const Tensor& sequence, const Tensor& learned, const Tensor& fixed,
               const Options& options) {
  const int64_t batch = sequence.size(1);
  Tensor heads = fixed.defined() ? fixed.unflatten(0, {batch, options.num_heads()})
                                 : split_heads(learned.defined()
                                                   ? cat({sequence, learned.expand({1, batch, -1})})
                                                   : sequence,
                                               options.num_heads());
  return options.add_zero_attn() ? pad(heads, {0, 0, 0, 1}) : heads;
}

Tensor additive(const Tensor& mask, const Tensor& query) {
  if (mask.is_floating_point()) return mask.to(query.dtype());
  return query.new_zeros(mask.sizes())
      .masked_fill_(mask.to(kBool), -std::numeric_limits<double>::infinity());
}

// Both masks as one term of the scores, or an undefined tensor.
Tensor score_bias(const Operands& heads, const Options& options) {
  const int64_t batch = heads.query.size(0);
  const int64_t targets = heads.query.size(2);
  const int64_t added = int64_t{options.bias_k().defined()} + options.add_zero_attn();
  const int64_t given = heads.key.size(2) - added;
  Tensor bias;
  if (const Tensor& mask = options.attn_mask(); mask.defined()) {
    const DimVector per_head{batch * options.num_heads(), targets, given};
    const IntArrayRef shared = IntArrayRef(per_head).slice(1);
    check<ValueError>(mask.dim() <= 3 && broadcasts_to(mask.sizes(), per_head),
                      "attn_mask must have sizes {} or {}, but has {}", shared, per_head,
                      mask.sizes());
    bias = additive(mask, heads.query);
    bias = mask.dim() == 3 ? bias.expand(per_head).unflatten(0, {batch, options.num_heads()})
                           : bias.expand(shared);
  }
  if (const Tensor& mask = options.key_padding_mask(); mask.defined()) {
    check<ValueError>(mask.sizes() == IntArrayRef({batch, given}),
                      "key_padding_mask must have sizes [{}, {}], but has {}", batch, given,
                      mask.sizes());
    const Tensor padding = additive(mask, heads.query).reshape({batch, 1, 1, given});
    bias = bias.defined() ? bias + padding : padding;
  }
  return bias.defined() && added > 0 ? pad(bias, {0, added}) : bias;
}

}  // namespace

std::tuple<Tensor, Tensor> functional::multi_head_attention_forward(const Tensor& query,
                                                                    const Tensor& key,
                                                                    const Tensor& value,
                                                                    const Options& options) {
  const Operands given{query, key, value};
  check_operands(given, options);
  const Operands sequences = projected(given, options);
  const Operands heads{split_heads(sequences.query, options.num_heads()),
                       sources(sequences.key, options.bias_k(), options.static_k(), options),
                       sources(sequences.value, options.bias_v(), options.static_v(), options)};
  const Tensor bias = score_bias(heads, options);
  const double dropped = options.training() ? options.dropout_p() : 0;
  const auto output = [&](const Tensor& mixed) {
    return rush::linear(mixed.permute({2, 0, 1, 3}).flatten(2), options.out_proj_weight(),
                        options.out_proj_bias());
  };
  if (!options.need_weights()) {
    return {
        output(scaled_dot_product_attention(heads.query, heads.key, heads.value, bias, dropped)),
        Tensor()};
  }
  const Tensor scores =
      (heads.query / std::sqrt(heads.query.size(3))).matmul(heads.key.transpose(2, 3));
  const Tensor weights =
      rush::dropout((bias.defined() ? scores + bias : scores).softmax(-1), dropped, true);
  return {output(weights.matmul(heads.value)),
          options.average_attn_weights() ? weights.mean(1) : weights};
}

MultiheadAttentionImpl::MultiheadAttentionImpl(int64_t embed_dim, int64_t num_heads)
    : MultiheadAttentionImpl(MultiheadAttentionOptions(embed_dim, num_heads)) {}

MultiheadAttentionImpl::MultiheadAttentionImpl(const MultiheadAttentionOptions& options)
    : Cloneable("torch::nn::MultiheadAttention"), options(options) {
  MultiheadAttentionImpl::reset();
}

void MultiheadAttentionImpl::reset() {
  const int64_t width = options.embed_dim();
  check_heads(width, options.num_heads());
  head_dim = width / options.num_heads();
  _qkv_same_embed_dim = options.kdim() == width && options.vdim() == width;
  in_proj_weight = new_parameter(*this, "in_proj_weight", {3 * width, width}, _qkv_same_embed_dim);
  q_proj_weight = new_parameter(*this, "q_proj_weight", {width, width}, !_qkv_same_embed_dim);
  k_proj_weight =
      new_parameter(*this, "k_proj_weight", {width, options.kdim()}, !_qkv_same_embed_dim);
  v_proj_weight =
      new_parameter(*this, "v_proj_weight", {width, options.vdim()}, !_qkv_same_embed_dim);
  in_proj_bias = new_parameter(*this, "in_proj_bias", {3 * width}, options.bias());
  bias_k = new_parameter(*this, "bias_k", {1, 1, width}, options.add_bias_kv());
  bias_v = new_parameter(*this, "bias_v", {1, 1, width}, options.add_bias_kv());
  out_proj = register_module("out_proj", Linear(LinearOptions(width, width).bias(options.bias())));
  _reset_parameters();
}

void MultiheadAttentionImpl::_reset_parameters() {
  for (const Tensor& weight : {in_proj_weight, q_proj_weight, k_proj_weight, v_proj_weight}) {
    if (weight.defined()) init::xavier_uniform_(weight);
  }
  for (const Tensor& bias : {in_proj_bias, out_proj->bias}) {
    if (bias.defined()) init::zeros_(bias);
  }
  for (const Tensor& position : {bias_k, bias_v}) {
    if (position.defined()) init::xavier_normal_(position);
  }
}

std::tuple<Tensor, Tensor> MultiheadAttentionImpl::forward(
    const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& key_padding_mask,
    bool need_weights, const Tensor& attn_mask, bool average_attn_weights) {
  return functional::multi_head_attention_forward(
      query, key, value,
      Options(options.embed_dim(), options.num_heads(), in_proj_weight, in_proj_bias, bias_k,
              bias_v, options.add_zero_attn(), options.dropout(), out_proj->weight, out_proj->bias)
          .training(is_training())
          .key_padding_mask(key_padding_mask)
          .need_weights(need_weights)
          .attn_mask(attn_mask)
          .use_separate_proj_weight(!_qkv_same_embed_dim)
          .q_proj_weight(q_proj_weight)
          .k_proj_weight(k_proj_weight)
          .v_proj_weight(v_proj_weight)
          .average_attn_weights(average_attn_weights));
}

}  // namespace rush::nn
