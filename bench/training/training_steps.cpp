// Usage: training_steps WORKLOAD THREADS [DEVICE]. One source is built against Rushlight and
// libtorch.
//
// For each number that it reads, it trains for that many steps, and prints the median seconds of
// one, the last loss, and the most megabytes that the process has held: in all, and since `main`.

#include <torch/torch.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>

#include "../../examples/train_gpt/gpt.h"
#include "resnet.h"

namespace {

namespace nn = torch::nn;
using torch::Tensor;

struct Workload {
  nn::Sequential model;
  std::unique_ptr<torch::optim::Optimizer> optimizer;
  Tensor inputs;
  Tensor labels;

  // Random numbers are drawn on the CPU first, where both libraries give the same.
  void move_to(torch::Device device) {
    model->to(device);
    inputs = inputs.to(device);
    labels = labels.to(device);
  }

  float step() {
    optimizer->zero_grad();
    const Tensor loss =
        nn::functional::cross_entropy(model->forward(inputs).flatten(0, -2), labels);
    loss.backward();
    optimizer->step();
    return loss.item<float>();
  }
};

Workload mlp() {
  const nn::Sequential model{nn::Linear(784, 128), nn::ReLU(), nn::Linear(128, 10)};
  return {model, std::make_unique<torch::optim::Adam>(model->parameters()), torch::randn({64, 784}),
          torch::randint(10, {64}, torch::kLong)};
}

Workload resnet(int64_t batch, int64_t side, int64_t classes) {
  const nn::Sequential model = bench::resnet18(classes, side < 64);
  const auto options = torch::optim::SGDOptions(1e-3).momentum(0.9).weight_decay(1e-4);
  return {model, std::make_unique<torch::optim::SGD>(model->parameters(), options),
          torch::randn({batch, 3, side, side}), torch::randint(classes, {batch}, torch::kLong)};
}

Workload language_model(int64_t batch, const gpt::Shape& shape) {
  const nn::Sequential model{gpt::Model(shape)};
  return {model, std::make_unique<torch::optim::AdamW>(model->parameters(), 1e-4),
          torch::randint(shape.vocabulary, {batch, shape.context}, torch::kLong),
          torch::randint(shape.vocabulary, {batch * shape.context}, torch::kLong)};
}

Workload workload_named(const std::string& name) {
  if (name == "mlp") return mlp();
  if (name == "resnet18") return resnet(16, 224, 1000);
  if (name == "resnet18-32") return resnet(64, 32, 10);
  if (name == "gpt") return language_model(8, {256, 256, 384, 6, 6});
  TORCH_CHECK(name == "gpt-small", "there is no workload named ", name);
  return language_model(8, {4096, 128, 256, 4, 6});
}

double peak_megabytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  double kilobytes = 0;
  status >> kilobytes;
  return kilobytes * 1024 / 1e6;
}

}  // namespace

int main(int argc, char** argv) try {
  TORCH_CHECK(argc == 3 || argc == 4, "usage: training_steps WORKLOAD THREADS [DEVICE]");
  const double loaded = peak_megabytes();
  torch::set_num_threads(std::stoi(argv[2]));
  torch::manual_seed(0);
  Workload workload = workload_named(argv[1]);
  workload.move_to(torch::Device(argc == 4 ? argv[3] : "cpu"));
  // libtorch alone would round a convolution's operands.
  at::globalContext().setAllowTF32CuDNN(false);

  for (size_t steps = 0; std::cin >> steps && steps > 0;) {
    std::vector<double> seconds(steps);
    float loss = 0;
    for (double& time : seconds) {
      const auto start = std::chrono::steady_clock::now();
      loss = workload.step();
      time = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
    std::sort(seconds.begin(), seconds.end());
    const double peak = peak_megabytes();
    std::cout << seconds[steps / 2] << ' ' << loss << ' ' << peak << ' ' << peak - loaded << '\n'
              << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
