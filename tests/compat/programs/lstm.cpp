// A language model of two LSTM layers, trained by truncated backpropagation through time.

#include <torch/torch.h>

#include <iostream>

namespace nn = torch::nn;
using torch::Tensor;
using torch::indexing::Slice;

namespace {

constexpr int64_t kWords = 11;
constexpr int64_t kWidth = 24;
using State = std::optional<std::tuple<Tensor, Tensor>>;

struct PredictorImpl : nn::Module {
  PredictorImpl() {
    embedding = register_module("embedding", nn::Embedding(kWords, kWidth));
    lstm = register_module(
        "lstm", nn::LSTM(nn::LSTMOptions(kWidth, kWidth).num_layers(2).batch_first(true)));
    output = register_module("output", nn::Linear(kWidth, kWords));
  }

  Tensor forward(const Tensor& words, State& state) {
    const auto [sequence, last] = lstm->forward(embedding(words), state);
    state = {std::get<0>(last).detach(), std::get<1>(last).detach()};
    return output(sequence);
  }

  nn::Embedding embedding{nullptr};
  nn::LSTM lstm{nullptr};
  nn::Linear output{nullptr};
};
TORCH_MODULE(Predictor);

}  // namespace

int main() {
  torch::manual_seed(4);
  const Tensor text = (torch::arange(161) * torch::arange(1, 7).unsqueeze(1)).remainder(kWords);
  Predictor model;
  nn::CrossEntropyLoss criterion;
  torch::optim::RMSprop optimizer(model->parameters(), torch::optim::RMSpropOptions(3e-3));

  State state;
  for (int64_t start = 0; start < 160; start += 10) {
    const Tensor words = text.index({Slice(), Slice(start, start + 10)});
    const Tensor next = text.index({Slice(), Slice(start + 1, start + 11)});
    optimizer.zero_grad();
    const Tensor loss = criterion(model->forward(words, state).transpose(1, 2), next);
    loss.backward();
    const double norm = nn::utils::clip_grad_norm_(model->parameters(), 0.25);
    optimizer.step();
    std::cout << "word " << start << ": loss " << loss.item<float>() << ", norm " << norm << '\n';
  }
}
