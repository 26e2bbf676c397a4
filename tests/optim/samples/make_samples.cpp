// Saves two optimizers after two steps. Built against libtorch and run with "libtorch", and against
// Rushlight and run with "version_1", it wrote the files beside it.

#include <torch/torch.h>

#include <string>

template <class Optimizer, class Options>
void write(const Options& options, const std::string& path) {
  const torch::Tensor x = torch::tensor({1.0, -2.0, 3.0}).requires_grad_();
  Optimizer optimizer(std::vector{x, torch::ones({2}).requires_grad_()}, options);
  for (int i = 0; i < 2; ++i) {
    optimizer.step([&] {
      x.mutable_grad() = x.detach().pow(3);
      return x.detach().pow(4).sum() / 4;
    });
  }
  torch::save(optimizer, path);
}

int main(int /*argc*/, char** argv) {
  using namespace torch::optim;
  const std::string writer = argv[1];
  write<Adam>(AdamOptions(0.1).betas({0.8, 0.9}), "adam_" + writer + ".pt");
  write<LBFGS>(LBFGSOptions(0.5).max_iter(2).max_eval(9).history_size(2),
               "lbfgs_" + writer + ".pt");
}
