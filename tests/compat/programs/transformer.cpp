// An encoder-decoder transformer that learns to reverse sequences.

#include <torch/torch.h>

#include <iostream>

namespace nn = torch::nn;
using torch::Tensor;

namespace {

constexpr int64_t kTokens = 12;
constexpr int64_t kLength = 7;
constexpr int64_t kWidth = 32;

struct ReverserImpl : nn::Module {
  Tensor forward(const Tensor& source, const Tensor& target) {
    const Tensor mask = nn::TransformerImpl::generate_square_subsequent_mask(kLength);
    const Tensor states = transformer->forward(embed(source), embed(target), {}, mask);
    return torch::matmul(states, embedding->weight.t()) / std::sqrt(kWidth);
  }

  Tensor embed(const Tensor& tokens) { return embedding(tokens) + positions; }

  nn::Embedding embedding = register_module("embedding", nn::Embedding(kTokens, kWidth));
  Tensor positions = register_parameter("positions", torch::randn({kLength, 1, kWidth}));
  nn::Transformer transformer =
      register_module("transformer", nn::Transformer(nn::TransformerOptions(kWidth, 4, 2, 2)
                                                         .dim_feedforward(48)
                                                         .dropout(0)
                                                         .activation(torch::kGELU)));
};
TORCH_MODULE(Reverser);

}  // namespace

int main() {
  torch::manual_seed(5);
  Reverser model;
  // The keys' bias has no gradient but rounding, which a smaller eps would turn into steps.
  torch::optim::AdamW optimizer(model->parameters(), torch::optim::AdamWOptions(2e-3).eps(1e-6));
  torch::optim::StepLR schedule(optimizer, 6, 0.5);

  for (int step = 0; step < 18; ++step) {
    const Tensor source = torch::randint(1, kTokens, {kLength, 16}, torch::kInt64);
    const Tensor target = source.flip(0);
    Tensor shifted = target.roll(1, 0);
    shifted[0] = 0;
    const Tensor logits = model(source, shifted);
    const Tensor loss = nn::functional::cross_entropy(logits.view({-1, kTokens}), target.flatten());
    optimizer.zero_grad();
    loss.backward();
    optimizer.step();
    schedule.step();
    std::cout << "step " << step << ": loss " << loss.item<float>() << '\n';
  }
}
