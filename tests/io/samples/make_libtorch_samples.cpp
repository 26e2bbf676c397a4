// Built against libtorch and run in this folder, it writes the samples of `torch::save`.

#include <torch/torch.h>

int main() {
  const auto net = std::make_shared<torch::nn::Module>();
  const auto fc = net->register_module("fc", torch::nn::Linear(3, 2));
  const auto norm = net->register_module("norm", torch::nn::BatchNorm1d(2));
  int number = 0;
  for (const torch::Tensor& tensor :
       {fc->weight, fc->bias, norm->weight, norm->bias, norm->running_mean, norm->running_var,
        norm->num_batches_tracked}) {
    tensor.detach().copy_(10 * number++ + torch::arange(tensor.numel()).view(tensor.sizes()));
  }
  torch::save(net, "libtorch_module.pt");

  const torch::Tensor grid = torch::arange(6.0).view({2, 3});
  torch::save(std::vector<torch::Tensor>{grid, grid.t() > 2}, "libtorch_tensors.pt");
}
