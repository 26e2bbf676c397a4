#include <limits>

#include <rushlight/nn/init.h>
#include <rushlight/nn/transformer.h>
#include <rushlight/ops/full.h>
#include <rushlight/ops/gelu.h>

#include "core/check.h"

namespace rush::nn {
namespace {

Tensor attend(const MultiheadAttention& attention, const Tensor& targets, const Tensor& sources,
              const Tensor& mask, const Tensor& padding_mask) {
  return std::get<0>(attention(targets, sources, sources, padding_mask, false, mask));
}

}  // namespace

activation_t::activation_t(enumtype::kReLU)
    : function_([](const Tensor& input) { return input.relu(); }) {}

activation_t::activation_t(enumtype::kGELU)
    : function_([](const Tensor& input) { return gelu(input); }) {}

Tensor activation_t::operator()(const Tensor& input) const {
  check<ValueError>(function_ != nullptr, "the activation is a null function");
  return function_(input);
}

namespace detail {

TransformerLayer::TransformerLayer(TransformerLayerOptions options) : options(std::move(options)) {}

MultiheadAttention TransformerLayer::register_attention(const char* name) {
  return register_module(
      name, MultiheadAttention(MultiheadAttentionOptions(options.d_model(), options.nhead())
                                   .dropout(options.dropout())));
}

LayerNorm TransformerLayer::register_norm(const char* name) {
  return register_module(name, LayerNorm(std::vector{options.d_model()}));
}

Dropout TransformerLayer::register_dropout(const char* name) {
  return register_module(name, Dropout(options.dropout()));
}

void TransformerLayer::register_feed_forward() {
  linear1 = register_module("linear1", Linear(options.d_model(), options.dim_feedforward()));
  dropout = register_dropout("dropout");
  linear2 = register_module("linear2", Linear(options.dim_feedforward(), options.d_model()));
}

void TransformerLayer::reset_shared_parameters() {
  linear1->reset_parameters();
  linear2->reset_parameters();
  norm1->reset_parameters();
  norm2->reset_parameters();
}

Tensor TransformerLayer::feed_forward(const Tensor& input) {
  return linear2(dropout(options.activation()(linear1(input))));
}

void TransformerStack::register_clones(const Module& layer, int64_t count,
                                       const AnyModule& last_norm) {
  check<ValueError>(count >= 0, "num_layers must not be negative, but is {}", count);
  layers = register_module("layers", ModuleList());
  for (int64_t i = 0; i < count; ++i) layers->push_back(layer.clone());
  norm = AnyModule();
  reset_norm(last_norm);
}

void TransformerStack::reset_norm(const AnyModule& last_norm) {
  if (!norm.is_empty()) unregister_module("norm");
  norm = last_norm.clone();
  if (!norm.is_empty()) register_module("norm", norm.ptr());
}

Tensor TransformerStack::normalized(const Tensor& output) const {
  return norm.is_empty() ? output : norm.forward(output);
}

}  // namespace detail

TransformerEncoderLayerImpl::TransformerEncoderLayerImpl(int64_t d_model, int64_t nhead)
    : TransformerEncoderLayerImpl(TransformerEncoderLayerOptions(d_model, nhead)) {}

TransformerEncoderLayerImpl::TransformerEncoderLayerImpl(TransformerEncoderLayerOptions options)
    : Cloneable(std::move(options)) {
  TransformerEncoderLayerImpl::reset();
}

void TransformerEncoderLayerImpl::reset() {
  self_attn = register_attention("self_attn");
  register_feed_forward();
  norm1 = register_norm("norm1");
  norm2 = register_norm("norm2");
  dropout1 = register_dropout("dropout1");
  dropout2 = register_dropout("dropout2");
}

void TransformerEncoderLayerImpl::reset_parameters() {
  self_attn->_reset_parameters();
  reset_shared_parameters();
}

Tensor TransformerEncoderLayerImpl::forward(const Tensor& src, const Tensor& src_mask,
                                            const Tensor& src_key_padding_mask) {
  const Tensor mixed =
      norm1(src.add(dropout1(attend(self_attn, src, src, src_mask, src_key_padding_mask))));
  return norm2(mixed.add(dropout2(feed_forward(mixed))));
}

TransformerDecoderLayerImpl::TransformerDecoderLayerImpl(int64_t d_model, int64_t nhead)
    : TransformerDecoderLayerImpl(TransformerDecoderLayerOptions(d_model, nhead)) {}

TransformerDecoderLayerImpl::TransformerDecoderLayerImpl(TransformerDecoderLayerOptions options)
    : Cloneable(std::move(options)) {
  TransformerDecoderLayerImpl::reset();
}

void TransformerDecoderLayerImpl::reset() {
  self_attn = register_attention("self_attn");
  multihead_attn = register_attention("multihead_attn");
  register_feed_forward();
  norm1 = register_norm("norm1");
  norm2 = register_norm("norm2");
  norm3 = register_norm("norm3");
  dropout1 = register_dropout("dropout1");
  dropout2 = register_dropout("dropout2");
  dropout3 = register_dropout("dropout3");
}

void TransformerDecoderLayerImpl::reset_parameters() {
  self_attn->_reset_parameters();
  multihead_attn->_reset_parameters();
  reset_shared_parameters();
  norm3->reset_parameters();
}

Tensor TransformerDecoderLayerImpl::forward(const Tensor& tgt, const Tensor& memory,
                                            const Tensor& tgt_mask, const Tensor& memory_mask,
                                            const Tensor& tgt_key_padding_mask,
                                            const Tensor& memory_key_padding_mask) {
  const Tensor mixed =
      norm1(tgt.add(dropout1(attend(self_attn, tgt, tgt, tgt_mask, tgt_key_padding_mask))));
  const Tensor informed = norm2(mixed.add(
      dropout2(attend(multihead_attn, mixed, memory, memory_mask, memory_key_padding_mask))));
  return norm3(informed.add(dropout3(feed_forward(informed))));
}

TransformerEncoderOptions::TransformerEncoderOptions(TransformerEncoderLayer encoder_layer,
                                                     int64_t num_layers)
    : encoder_layer_(std::move(encoder_layer)), num_layers_(num_layers) {}

TransformerEncoderOptions::TransformerEncoderOptions(
    const TransformerEncoderLayerOptions& layer_options, int64_t num_layers)
    : encoder_layer_(layer_options), num_layers_(num_layers) {}

TransformerEncoderImpl::TransformerEncoderImpl(TransformerEncoderLayer encoder_layer,
                                               int64_t num_layers)
    : TransformerEncoderImpl(TransformerEncoderOptions(std::move(encoder_layer), num_layers)) {}

TransformerEncoderImpl::TransformerEncoderImpl(TransformerEncoderOptions options)
    : options(std::move(options)) {
  TransformerEncoderImpl::reset();
}

void TransformerEncoderImpl::reset() {
  register_clones(*options.encoder_layer(), options.num_layers(), options.norm());
}

void TransformerEncoderImpl::reset_parameters() {
  for (const auto& layer : *layers)
    detail::checked_cast<TransformerEncoderLayerImpl>(*layer).reset_parameters();
  reset_norm(options.norm());
}

Tensor TransformerEncoderImpl::forward(const Tensor& src, const Tensor& src_mask,
                                       const Tensor& src_key_padding_mask) {
  Tensor output = src;
  for (const auto& layer : *layers)
    output = detail::checked_cast<TransformerEncoderLayerImpl>(*layer).forward(
        output, src_mask, src_key_padding_mask);
  return normalized(output);
}

TransformerDecoderOptions::TransformerDecoderOptions(TransformerDecoderLayer decoder_layer,
                                                     int64_t num_layers)
    : decoder_layer_(std::move(decoder_layer)), num_layers_(num_layers) {}

TransformerDecoderOptions::TransformerDecoderOptions(
    const TransformerDecoderLayerOptions& layer_options, int64_t num_layers)
    : decoder_layer_(layer_options), num_layers_(num_layers) {}

TransformerDecoderImpl::TransformerDecoderImpl(TransformerDecoderLayer decoder_layer,
                                               int64_t num_layers)
    : TransformerDecoderImpl(TransformerDecoderOptions(std::move(decoder_layer), num_layers)) {}

TransformerDecoderImpl::TransformerDecoderImpl(TransformerDecoderOptions options)
    : options(std::move(options)) {
  TransformerDecoderImpl::reset();
}

void TransformerDecoderImpl::reset() {
  register_clones(*options.decoder_layer(), options.num_layers(), options.norm());
}

void TransformerDecoderImpl::reset_parameters() {
  for (const auto& layer : *layers)
    detail::checked_cast<TransformerDecoderLayerImpl>(*layer).reset_parameters();
  reset_norm(options.norm());
}

Tensor TransformerDecoderImpl::forward(const Tensor& tgt, const Tensor& memory,
                                       const Tensor& tgt_mask, const Tensor& memory_mask,
                                       const Tensor& tgt_key_padding_mask,
                                       const Tensor& memory_key_padding_mask) {
  Tensor output = tgt;
  for (const auto& layer : *layers)
    output = detail::checked_cast<TransformerDecoderLayerImpl>(*layer).forward(
        output, memory, tgt_mask, memory_mask, tgt_key_padding_mask, memory_key_padding_mask);
  return normalized(output);
}

TransformerOptions::TransformerOptions() : TransformerOptions(512, 8) {}

TransformerOptions::TransformerOptions(int64_t d_model, int64_t nhead, int64_t num_encoder_layers,
                                       int64_t num_decoder_layers)
    : d_model_(d_model),
      nhead_(nhead),
      num_encoder_layers_(num_encoder_layers),
      num_decoder_layers_(num_decoder_layers) {}

TransformerImpl::TransformerImpl(TransformerOptions options) : options(std::move(options)) {
  TransformerImpl::reset();
}

void TransformerImpl::reset() {
  const TransformerLayerOptions layer = TransformerLayerOptions(options.d_model(), options.nhead())
                                            .dim_feedforward(options.dim_feedforward())
                                            .dropout(options.dropout())
                                            .activation(options.activation());
  const AnyModule norm(LayerNorm(std::vector{options.d_model()}));
  encoder = options.custom_encoder().is_empty()
                ? AnyModule(TransformerEncoder(
                      TransformerEncoderOptions(layer, options.num_encoder_layers()).norm(norm)))
                : options.custom_encoder().clone();
  decoder = options.custom_decoder().is_empty()
                ? AnyModule(TransformerDecoder(
                      TransformerDecoderOptions(layer, options.num_decoder_layers()).norm(norm)))
                : options.custom_decoder().clone();
  register_module("encoder", encoder.ptr());
  register_module("decoder", decoder.ptr());
  reset_parameters();
}

void TransformerImpl::reset_parameters() {
  for (const Tensor& parameter : parameters()) {
    if (parameter.dim() > 1) init::xavier_uniform_(parameter);
  }
}

Tensor TransformerImpl::forward(const Tensor& src, const Tensor& tgt, const Tensor& src_mask,
                                const Tensor& tgt_mask, const Tensor& memory_mask,
                                const Tensor& src_key_padding_mask,
                                const Tensor& tgt_key_padding_mask,
                                const Tensor& memory_key_padding_mask) {
  const Tensor memory = encoder.forward(src, src_mask, src_key_padding_mask);
  return decoder.forward(tgt, memory, tgt_mask, memory_mask, tgt_key_padding_mask,
                         memory_key_padding_mask);
}

Tensor TransformerImpl::generate_square_subsequent_mask(int64_t size) {
  return full({size, size}, -std::numeric_limits<double>::infinity()).triu(1);
}

}  // namespace rush::nn
