// A residual network with batch norm, on images of bars.

#include <torch/torch.h>

#include <iostream>

namespace nn = torch::nn;
namespace F = torch::nn::functional;
using namespace torch::indexing;

namespace {

nn::Conv2d convolution(int64_t in, int64_t out, int64_t stride = 1) {
  return nn::Conv2d(nn::Conv2dOptions(in, out, 3).stride(stride).padding(1).bias(false));
}

struct BlockImpl : nn::Module {
  explicit BlockImpl(int64_t width)
      : body{convolution(width, width), nn::BatchNorm2d(width), nn::SiLU(),
             convolution(width, width), nn::BatchNorm2d(width)} {
    register_module("body", body);
  }

  torch::Tensor forward(const torch::Tensor& x) {
    torch::Tensor y = body->forward(x);
    y += x;
    return y.relu_();
  }

  nn::Sequential body;
};
TORCH_MODULE(Block);

}  // namespace

int main() {
  torch::manual_seed(2);
  const torch::Tensor labels = torch::arange(24) % 4;
  const torch::Tensor images = torch::randn({24, 3, 12, 12});
  for (const auto i : c10::irange(labels.size(0))) {
    images.index({i, Slice(), 3 * labels[i].item<int64_t>(), Ellipsis}) += 1.5;
  }

  // Braces make the layers in order, and so fix which random numbers each gets.
  nn::Sequential net{convolution(3, 8),    nn::BatchNorm2d(8), nn::ReLU(nn::ReLUOptions(true)),
                     nn::MaxPool2d(2),     Block(8),           convolution(8, 16, 2),
                     nn::GroupNorm(4, 16), nn::GELU(),         nn::AdaptiveAvgPool2d(2),
                     nn::Flatten(),        nn::Linear(64, 4)};
  torch::optim::SGD optimizer(net->parameters(),
                              torch::optim::SGDOptions(0.02).momentum(0.8).weight_decay(1e-3));
  for (int step = 0; step < 12; ++step) {
    optimizer.zero_grad();
    const torch::Tensor loss = F::cross_entropy(net->forward(images), labels,
                                                F::CrossEntropyFuncOptions().label_smoothing(0.1));
    loss.backward();
    optimizer.step();
    std::cout << "step " << step << ": loss " << loss.item<float>() << '\n';
  }

  net->eval();
  const torch::NoGradGuard no_grad;
  std::cout << "evaluation: " << F::cross_entropy(net->forward(images), labels).item<float>()
            << '\n';
  for (const auto& buffer : net->named_buffers()) {
    std::cout << buffer.key() << ": " << buffer.value().abs().sum().item<double>() << '\n';
  }
}
