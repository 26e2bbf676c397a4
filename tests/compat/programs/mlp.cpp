// A multilayer perceptron that learns to tell apart clusters of points, saved and loaded on the
// way.

#include <torch/torch.h>

#include <iostream>

namespace {

struct Net : torch::nn::Module {
  Net()
      : hidden(register_module("hidden", torch::nn::Linear(20, 64))),
        output(register_module("output", torch::nn::Linear(64, 5))) {}

  torch::Tensor forward(torch::Tensor x) {
    x = torch::dropout(torch::relu(hidden->forward(x)), 0.2, is_training());
    return torch::log_softmax(output(x), 1);
  }

  torch::nn::Linear hidden;
  torch::nn::Linear output;
};

}  // namespace

int main() {
  torch::manual_seed(1);
  const torch::Device device = torch::cuda::is_available() ? torch::kCUDA : torch::kCPU;
  const torch::Tensor centres = torch::randn({5, 20});
  const torch::Tensor labels = torch::randint(5, {256}, torch::kLong);
  const torch::Tensor points = centres.index({labels}) + 2 * torch::randn({256, 20});

  auto net = std::make_shared<Net>();
  net->to(device);
  torch::optim::SGD optimizer(net->parameters(), torch::optim::SGDOptions(0.05).momentum(0.9));
  for (int epoch = 0; epoch < 8; ++epoch) {
    for (const torch::Tensor& batch : torch::randperm(256, torch::kLong).split(64)) {
      optimizer.zero_grad();
      const torch::Tensor prediction = net->forward(points.index_select(0, batch).to(device));
      const torch::Tensor loss = torch::nll_loss(prediction, labels.index({batch}).to(device));
      loss.backward();
      optimizer.step();
      std::cout << "epoch " << epoch << ": loss " << loss.item<float>() << '\n';
    }
  }

  torch::save(net, "net.pt");
  auto loaded = std::make_shared<Net>();
  torch::load(loaded, "net.pt");
  loaded->eval();
  const c10::InferenceMode inference;
  const torch::Tensor guesses = loaded->forward(points).argmax(1);
  std::cout << "correct: " << guesses.eq(labels).sum().item<int64_t>() << '\n';
}
