// Recurrent layers, attention and transformers.

#include <torch/torch.h>

#include "digest.h"

using namespace torch::nn;
namespace rnn = torch::nn::utils::rnn;
using torch::Tensor;

void recurrent() {
  const Tensor x = sample({5, 3, 4});
  const Tensor state = torch::randn({2, 3, 6});
  run(RNN(4, 6), x);
  run(RNN(RNNOptions(4, 6).nonlinearity(torch::kReLU).num_layers(2).bias(false)), x, state);
  run(GRU(GRUOptions(4, 6).bidirectional(true).batch_first(true)), x);
  run(LSTM(LSTMOptions(4, 6).num_layers(2).dropout(0.3)), x, std::make_tuple(state, state * 2));
  run(LSTM(LSTMOptions(4, 6).num_layers(2).proj_size(2).bidirectional(true)), x);

  const Tensor step = sample({3, 4});
  run(RNNCell(RNNCellOptions(4, 6).nonlinearity(torch::kReLU).bias(false)), step);
  run(GRUCell(4, 6), step, state[0]);
  run(LSTMCell(4, 6), step, std::make_tuple(state[0], state[1]));
  run(LSTMCell(4, 6), sample({4}), std::make_tuple(state[0][0], state[1][0]));

  const rnn::PackedSequence packed =
      rnn::pack_padded_sequence(x, torch::tensor({2, 5, 3}), false, false);
  LSTM lstm(LSTMOptions(4, 6).bidirectional(true));
  const auto [output, last] =
      lstm->forward_with_packed_input(packed, std::make_tuple(state, state * 2));
  show("packed", x, std::make_tuple(rnn::pad_packed_sequence(output, true, -1, 6), last));
  digest_state(*lstm);
  const auto [steps, hidden] =
      GRU(4, 2)->forward_with_packed_input(rnn::pack_sequence({x[0], x[1].narrow(0, 0, 1)}));
  show("sorted", x, std::make_tuple(steps.data(), hidden));
}

void attention() {
  const Tensor x = sample({4, 2, 6});
  const Tensor memory = torch::randn({3, 2, 6});
  const Tensor narrow = torch::randn({3, 2, 5});
  const Tensor padding = torch::tensor({{0, 0, 1}, {0, 0, 0}}).to(torch::kBool);
  const Tensor bias = torch::randn({4, 3});
  run(MultiheadAttention(6, 2), x, x, x);
  run(MultiheadAttention(MultiheadAttentionOptions(6, 3).dropout(0.3)), x, memory, memory, padding,
      true, bias, false);
  run(MultiheadAttention(MultiheadAttentionOptions(6, 2).add_bias_kv(true).add_zero_attn(true)), x,
      memory, memory * 2, padding, false, bias);
  run(MultiheadAttention(MultiheadAttentionOptions(6, 1).kdim(5).vdim(5).bias(false)), x, narrow,
      narrow);

  const Tensor causal = TransformerImpl::generate_square_subsequent_mask(4);
  const auto swish = [](const Tensor& input) { return input * input.sigmoid(); };
  TransformerEncoderLayer encoder_layer(
      TransformerEncoderLayerOptions(6, 2).dim_feedforward(8).activation(swish));
  run(encoder_layer, x, causal);
  TransformerDecoderLayer decoder_layer(
      TransformerDecoderLayerOptions(6, 2).dim_feedforward(8).activation(torch::kGELU));
  run(decoder_layer, x, memory, causal, bias, Tensor(), padding);
  TransformerEncoder encoder(TransformerEncoderOptions(encoder_layer, 2)
                                 .norm(AnyModule(LayerNorm(LayerNormOptions({6})))));
  encoder->reset_parameters();
  run(encoder, x);
  TransformerDecoder decoder(decoder_layer, 1);
  decoder->reset_parameters();
  run(decoder, x, memory);
  run(Transformer(TransformerOptions(6, 3, 1, 1).dim_feedforward(4)), memory, x, Tensor(), causal);
}

int main() {
  torch::manual_seed(1);
  recurrent();
  torch::manual_seed(2);
  attention();
}
