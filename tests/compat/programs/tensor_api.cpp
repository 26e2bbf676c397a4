// Fits a damped oscillator by gradient descent, with tensors alone: options, accessors, indexing,
// writes to views, generators and checks.

#include <torch/torch.h>

#include <iostream>

using namespace torch::indexing;

namespace {

// Position and velocity at each step.
at::Tensor simulate(const at::Tensor& constants, int64_t steps) {
  TORCH_CHECK(constants.numel() == 2, "expected 2 constants, but got ", constants.sizes());
  at::Tensor path = at::zeros({steps, 2}, constants.options());
  path.index_put_({0, 0}, 1);
  for (const auto t : c10::irange(1, steps)) {
    const at::Tensor previous = path[t - 1].clone();
    const at::Tensor velocity = previous[1] - 0.2 * constants.dot(previous);
    path[t][1] = velocity;
    path.index_put_({t, 0}, previous[0] + 0.2 * velocity);
  }
  return path;
}

}  // namespace

int main() {
  const auto options = torch::TensorOptions().dtype<double>().device(torch::kCPU);
  const at::Generator generator = at::make_generator<at::CPUGeneratorImpl>(7);
  std::vector<double> truth = {1.5, 0.3};
  const at::Tensor observed = simulate(torch::from_blob(truth.data(), {2}, options), 32) +
                              0.01 * torch::randn({32, 2}, generator, options);

  const at::Tensor constants = torch::tensor({1.2, 0.5}, options.requires_grad(true));
  for (int step = 0; step < 15; ++step) {
    const at::Tensor error = simulate(constants, 32) - observed;
    const at::Tensor spectrum = torch::fft::rfft(error.index({Ellipsis, 0})).abs();
    const at::Tensor loss = error.index({Slice(None, None, 2)}).square().sum() +
                            error.index({error > 0}).sum() / 10 + spectrum.mean() / 10;
    loss.backward();
    constants.data().sub_(constants.grad(), 0.01);
    constants.grad().zero_();
    const auto values = constants.accessor<double, 1>();
    std::cout << "step " << step << ": loss " << loss.item().toDouble() << ", constants "
              << values[0] << ' ' << values[1] << '\n';
  }

  const at::Tensor flat = torch::special::expit(observed).flatten();
  const double* numbers = flat.const_data_ptr<double>();
  const auto add_range = [&](int64_t first, int64_t last, double sum) {
    return std::accumulate(numbers + first, numbers + last, sum);
  };
  std::cout << "sum " << at::parallel_reduce(0, flat.numel(), 8, 0.0, add_range, std::plus<>())
            << '\n';
  try {
    simulate(torch::ones({3, 1}), 2);
  } catch (const c10::Error& error) {
    std::cout << error.msg() << '\n';
  }
}
