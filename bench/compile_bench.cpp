// Times small networks as eager calls and under `rush::compile`, in turns.

#include <algorithm>
#include <chrono>
#include <cstdio>

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/compile.h>
#include <rushlight/nn.h>
#include <rushlight/ops/randn.h>

namespace {

namespace nn = rush::nn;
using Clock = std::chrono::steady_clock;

double microseconds_of(const std::function<void()>& call) {
  const Clock::time_point start = Clock::now();
  call();
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

template <class Module>
void report(const char* name, Module module, rush::IntArrayRef sizes, size_t batch_dim) {
  module->eval();
  const auto compiled = rush::compile(module);
  const rush::Tensor input = rush::randn(sizes);
  std::vector<int64_t> other_sizes = sizes.vec();
  ++other_sizes[batch_dim];
  const rush::Tensor other_input = rush::randn(other_sizes);

  module->forward(input);
  const double first = microseconds_of([&] { compiled(input); });
  const double other = microseconds_of([&] { compiled(other_input); });
  double eager = 1e12;
  double fast = 1e12;
  for (const auto end = Clock::now() + std::chrono::milliseconds(600); Clock::now() < end;) {
    for (int i = 0; i < 5; ++i)
      eager = std::min(eager, microseconds_of([&] { module->forward(input); }));
    for (int i = 0; i < 5; ++i) fast = std::min(fast, microseconds_of([&] { compiled(input); }));
  }
  std::printf("| %s | %.1f | %.1f | %.2f | %.0f | %.0f |\n", name, eager, fast, eager / fast, first,
              other);
}

nn::Sequential perceptron(int64_t inputs, int64_t width) {
  return nn::Sequential(nn::Linear(inputs, width), nn::ReLU(), nn::Linear(width, width), nn::ReLU(),
                        nn::Linear(width, 10));
}

nn::Sequential convolutional() {
  nn::Sequential net;
  int64_t inputs = 3;
  for (const int64_t channels : {32, 64, 128}) {
    net->extend(*nn::Sequential(nn::Conv2d(nn::Conv2dOptions(inputs, channels, 3).padding(1)),
                                nn::BatchNorm2d(channels), nn::ReLU(), nn::MaxPool2d(2)));
    inputs = channels;
  }
  net->extend(*nn::Sequential(nn::Flatten(), nn::Linear(128 * 4 * 4, 10)));
  return net;
}

}  // namespace

int main() {
  const rush::NoGradGuard no_grad;
  std::puts(
      "| network | eager, µs | compiled | speed-up | first call | a new batch size "
      "|\n|---|---|---|---|---|---|");
  report("MLP 32-64-64-10, batch 1", perceptron(32, 64), {1, 32}, 0);
  report("MLP 784-256-256-10, batch 16", perceptron(784, 256), {16, 784}, 0);
  report("CNN of 3 blocks, 32 × 32, batch 1", convolutional(), {1, 3, 32, 32}, 0);
  report(
      "transformer layer of width 256, 64 tokens",
      nn::TransformerEncoderLayer(nn::TransformerEncoderLayerOptions(256, 4).dim_feedforward(1024)),
      {64, 1, 256}, 1);
}
