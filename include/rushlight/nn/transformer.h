#pragma once

// The transformer of "Attention Is All You Need", with norms after the residual sums. Inputs are
// [length, batch, features], and masks are as for `MultiheadAttention`.

#include <rushlight/enum.h>
#include <rushlight/nn/attention.h>
#include <rushlight/nn/containers.h>
#include <rushlight/nn/dropout.h>
#include <rushlight/nn/normalization.h>

namespace rush::nn {

/// `kReLU`, `kGELU` or a function.
class activation_t {
 public:
  activation_t(enumtype::kReLU);
  activation_t(enumtype::kGELU);
  template <class Function>
    requires(!std::is_same_v<Function, activation_t> &&
             std::is_invocable_r_v<Tensor, Function&, const Tensor&>)
  activation_t(Function function) : function_(std::move(function)) {}

  Tensor operator()(const Tensor& input) const;

 private:
  std::function<Tensor(const Tensor&)> function_;
};

struct TransformerLayerOptions {
  TransformerLayerOptions(int64_t d_model, int64_t nhead) : d_model_(d_model), nhead_(nhead) {}
  RUSH_ARG(int64_t, d_model);
  RUSH_ARG(int64_t, nhead);
  RUSH_ARG(int64_t, dim_feedforward) = 2048;
  RUSH_ARG(double, dropout) = 0.1;
  RUSH_ARG(activation_t, activation) = kReLU;
};
using TransformerEncoderLayerOptions = TransformerLayerOptions;
using TransformerDecoderLayerOptions = TransformerLayerOptions;

namespace detail {

/// What the layers of encoders and decoders share.
class TransformerLayer : public CloneableModule {
 public:
  explicit TransformerLayer(TransformerLayerOptions options);

  TransformerLayerOptions options;
  MultiheadAttention self_attn = nullptr;
  Linear linear1 = nullptr;
  Dropout dropout = nullptr;
  Linear linear2 = nullptr;
  LayerNorm norm1 = nullptr;
  LayerNorm norm2 = nullptr;
  Dropout dropout1 = nullptr;
  Dropout dropout2 = nullptr;

 protected:
  MultiheadAttention register_attention(const char* name);
  LayerNorm register_norm(const char* name);
  Dropout register_dropout(const char* name);
  void register_feed_forward();
  void reset_shared_parameters();
  Tensor feed_forward(const Tensor& input);
};

}  // namespace detail

class TransformerEncoderLayerImpl
    : public Cloneable<TransformerEncoderLayerImpl, detail::TransformerLayer> {
 public:
  TransformerEncoderLayerImpl(int64_t d_model, int64_t nhead);
  explicit TransformerEncoderLayerImpl(TransformerEncoderLayerOptions options);

  Tensor forward(const Tensor& src, const Tensor& src_mask = {},
                 const Tensor& src_key_padding_mask = {});
  void reset() override;
  void reset_parameters();
};
RUSH_MODULE(TransformerEncoderLayer);

class TransformerDecoderLayerImpl
    : public Cloneable<TransformerDecoderLayerImpl, detail::TransformerLayer> {
 public:
  TransformerDecoderLayerImpl(int64_t d_model, int64_t nhead);
  explicit TransformerDecoderLayerImpl(TransformerDecoderLayerOptions options);

  Tensor forward(const Tensor& tgt, const Tensor& memory, const Tensor& tgt_mask = {},
                 const Tensor& memory_mask = {}, const Tensor& tgt_key_padding_mask = {},
                 const Tensor& memory_key_padding_mask = {});
  void reset() override;
  void reset_parameters();

  MultiheadAttention multihead_attn = nullptr;
  LayerNorm norm3 = nullptr;
  Dropout dropout3 = nullptr;
};
RUSH_MODULE(TransformerDecoderLayer);

/// The stack has clones of the layer and the norm, so all its layers start alike.
struct TransformerEncoderOptions {
  TransformerEncoderOptions(TransformerEncoderLayer encoder_layer, int64_t num_layers);
  TransformerEncoderOptions(const TransformerEncoderLayerOptions& layer_options,
                            int64_t num_layers);
  RUSH_ARG(TransformerEncoderLayer, encoder_layer);
  RUSH_ARG(int64_t, num_layers);
  RUSH_ARG(AnyModule, norm);
};

struct TransformerDecoderOptions {
  TransformerDecoderOptions(TransformerDecoderLayer decoder_layer, int64_t num_layers);
  TransformerDecoderOptions(const TransformerDecoderLayerOptions& layer_options,
                            int64_t num_layers);
  RUSH_ARG(TransformerDecoderLayer, decoder_layer);
  RUSH_ARG(int64_t, num_layers);
  RUSH_ARG(AnyModule, norm);
};

namespace detail {

class TransformerStack : public CloneableModule {
 public:
  ModuleList layers = nullptr;
  /// Applied last, unless empty.
  AnyModule norm;

 protected:
  void register_clones(const Module& layer, int64_t count, const AnyModule& last_norm);
  void reset_norm(const AnyModule& last_norm);
  Tensor normalized(const Tensor& output) const;
};

}  // namespace detail

class TransformerEncoderImpl : public Cloneable<TransformerEncoderImpl, detail::TransformerStack> {
 public:
  TransformerEncoderImpl(TransformerEncoderLayer encoder_layer, int64_t num_layers);
  explicit TransformerEncoderImpl(TransformerEncoderOptions options);

  Tensor forward(const Tensor& src, const Tensor& src_mask = {},
                 const Tensor& src_key_padding_mask = {});
  void reset() override;
  void reset_parameters();

  TransformerEncoderOptions options;
};
RUSH_MODULE(TransformerEncoder);

class TransformerDecoderImpl : public Cloneable<TransformerDecoderImpl, detail::TransformerStack> {
 public:
  TransformerDecoderImpl(TransformerDecoderLayer decoder_layer, int64_t num_layers);
  explicit TransformerDecoderImpl(TransformerDecoderOptions options);

  Tensor forward(const Tensor& tgt, const Tensor& memory, const Tensor& tgt_mask = {},
                 const Tensor& memory_mask = {}, const Tensor& tgt_key_padding_mask = {},
                 const Tensor& memory_key_padding_mask = {});
  void reset() override;
  void reset_parameters();

  TransformerDecoderOptions options;
};
RUSH_MODULE(TransformerDecoder);

struct TransformerOptions {
  TransformerOptions();
  TransformerOptions(int64_t d_model, int64_t nhead, int64_t num_encoder_layers = 6,
                     int64_t num_decoder_layers = 6);
  RUSH_ARG(int64_t, d_model);
  RUSH_ARG(int64_t, nhead);
  RUSH_ARG(int64_t, num_encoder_layers);
  RUSH_ARG(int64_t, num_decoder_layers);
  RUSH_ARG(int64_t, dim_feedforward) = 2048;
  RUSH_ARG(double, dropout) = 0.1;
  RUSH_ARG(activation_t, activation) = kReLU;
  RUSH_ARG(AnyModule, custom_encoder);
  RUSH_ARG(AnyModule, custom_decoder);
};

class TransformerImpl : public Cloneable<TransformerImpl> {
 public:
  explicit TransformerImpl(TransformerOptions options);

  Tensor forward(const Tensor& src, const Tensor& tgt, const Tensor& src_mask = {},
                 const Tensor& tgt_mask = {}, const Tensor& memory_mask = {},
                 const Tensor& src_key_padding_mask = {}, const Tensor& tgt_key_padding_mask = {},
                 const Tensor& memory_key_padding_mask = {});
  void reset() override;
  void reset_parameters();

  /// The mask that hides later positions: -inf above the diagonal, and 0 elsewhere.
  static Tensor generate_square_subsequent_mask(int64_t size);

  TransformerOptions options;
  AnyModule encoder;
  AnyModule decoder;
};
RUSH_MODULE(Transformer);

}  // namespace rush::nn
